"""Slash commands. Each is written once, and answers with events that any front end can show."""
