"""The turn loop, and what it sends to the model."""
