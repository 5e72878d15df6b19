"""Child processes: starting workers, and making sure that each ends with its owner."""
