"""Checkpoints, and going back to them."""
