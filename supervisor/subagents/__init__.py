"""Helpers: conversations of their own, whose loop runs in a subagent worker."""
