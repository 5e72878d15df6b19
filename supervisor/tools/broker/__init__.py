"""The brokers: they take a running command's connections and git calls through the gate, and carry them out."""
