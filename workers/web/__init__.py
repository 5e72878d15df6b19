"""The web worker: fetches one address, and turns what comes back into text."""
