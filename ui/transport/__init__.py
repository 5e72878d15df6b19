"""The transport to a supervisor in a process of its own: a child, or a live session's."""
