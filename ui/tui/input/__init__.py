"""Keyboard input: the composer, and the dialog of a question."""
