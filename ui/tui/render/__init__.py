"""Render text as styled rows of a given width. Nothing here parses markup or touches the terminal."""
