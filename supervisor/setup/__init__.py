"""Finding a model and proving that it answers: at the first start, by `init`, and by /model."""
