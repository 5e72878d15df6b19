"""Permissions: whether a tool call may run. Nothing here asks the user."""
