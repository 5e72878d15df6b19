"""The diff screen. It takes a changeset and a few callbacks, and knows nothing of a session."""
