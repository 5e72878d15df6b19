"""bosun's own parsers under coverage-guided fuzzing."""
