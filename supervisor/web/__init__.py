"""The supervisor's side of fetching and browsing: which hosts may be reached, and by which worker."""
