"""The conversation as data, and the window on it."""
