"""Self-update, from the git URL or the directory that bosun was installed from."""
