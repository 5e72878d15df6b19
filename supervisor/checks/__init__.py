"""The project's own checks, as the evidence that work is done."""
