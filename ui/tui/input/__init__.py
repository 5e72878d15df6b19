"""What owns the keyboard: the composer, or a question."""
