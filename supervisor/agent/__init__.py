"""The agent: its state, the loop, the system prompt and the requests to the model."""
