"""Headless mode: one task, no screen. The supervisor runs in this process, behind memory channels."""
