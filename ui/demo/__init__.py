"""`bosun demo`: the real supervisor and workers, with a script in place of a model."""
