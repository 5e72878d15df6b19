"""What tests and benchmarks share: a scripted model, and ways to drive the real command."""
