"""File editing. Matching is tolerant; what is written is exact, and nothing outside a span changes."""
