"""One task, with no screen: the supervisor runs in this process, behind memory channels."""
