"""Cost tracking: model prices, and budgets in tokens and dollars."""
