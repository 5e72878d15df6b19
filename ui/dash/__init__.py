"""`bosun dash`: one screen for all live sessions. It is a front end like any other, and holds no truth."""
