"""Front ends. They send requests, draw events and keep no truth of their own."""
