"""Serving one session to one front end, and wiring its parts together."""
