"""The transcript: the conversation as data, and the viewport on it."""
