"""From text to styled rows of a given width. Nothing here parses markup or touches the terminal."""
