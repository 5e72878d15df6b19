"""Starting processes, and making sure that each ends with its owner."""
