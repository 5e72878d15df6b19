"""The messages between bosun's processes. This file imports nothing, so `bosun --version` stays quick."""

__version__ = "0.1.0"

PRIVACY = (
    "What leaves your machine: the conversation goes to the model's server, and bosun has no telemetry. "
    "docs/safety.md in its source lists every request."
)
