"""The worker that saves files before a call changes them, and puts them back."""
