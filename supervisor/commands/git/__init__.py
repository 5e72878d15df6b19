"""The commands that work on a git repository's changes."""
