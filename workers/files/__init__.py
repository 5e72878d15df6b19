"""The file worker: reads, searches and edits."""
