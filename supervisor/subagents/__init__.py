"""Subagents, which users know as helpers: agents of their own, whose loop runs in a worker."""
