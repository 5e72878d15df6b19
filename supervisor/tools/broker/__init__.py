"""The brokers: they judge and carry out a running command's connections and calls of git."""
