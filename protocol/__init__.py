"""What bosun's processes say to each other. This file imports nothing, so `bosun --version` stays quick."""

__version__ = "0.1.0"
