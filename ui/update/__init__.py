"""Updating bosun from the git URL or the folder that it was installed from."""
