"""The directories that an agent works in, and the credential paths that it must keep out of."""
