"""Reading the Markdown files that people extend bosun with."""
