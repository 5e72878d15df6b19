"""Typed settings, and the layers that they come from."""
