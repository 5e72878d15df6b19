"""The `bosun` command."""
