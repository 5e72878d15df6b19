"""Session storage: the journal, and listing, resuming and exporting saved sessions."""
