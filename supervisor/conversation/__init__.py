"""The state of one conversation: its journal, inbox, model, context window and current turn."""
