"""Model set-up: find a model and check that it answers, at the first start, by `init` and by /model."""
