"""`/diff`: finding the changes that it names, showing them, and reverting a hunk."""
