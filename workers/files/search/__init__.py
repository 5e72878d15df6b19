"""File search: by glob, by regular expression and by symbol.

Python alone decides which files are searched and which lines match. ripgrep, where it is installed, only
rules files out sooner, so the answer is the same without it.
"""
