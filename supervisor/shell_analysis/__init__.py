"""Static analysis of shell commands: what one would do, as far as its text shows."""
