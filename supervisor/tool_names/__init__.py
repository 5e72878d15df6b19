"""The names of tools, for code that must know a tool without importing it."""
