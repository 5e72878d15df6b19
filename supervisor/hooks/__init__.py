"""Hooks: the user's own programs, run at points of a session's life."""
