"""The transport to a supervisor in a process of its own."""
