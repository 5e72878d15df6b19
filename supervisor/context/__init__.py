"""Keeping a conversation inside its model's window."""
