"""Keeping a conversation inside the context window: budget, compaction and images."""
