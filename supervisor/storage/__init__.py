"""The disk space that bosun's home takes: what is there, what is in use, and pruning the rest."""
