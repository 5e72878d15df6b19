"""Running git, and reading a repository's changes."""
