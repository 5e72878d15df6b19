"""The subcommands that need no session. They give front ends plain values and protocol events."""
