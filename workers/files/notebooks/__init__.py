"""Jupyter notebooks, as the text of their cells."""
