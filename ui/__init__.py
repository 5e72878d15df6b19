"""Front ends. They send requests and draw events; the supervisor holds the state."""
