"""Running jobs in sandboxed workers, in the foreground and the background."""
