"""What requests cost, and the budgets that stop them."""
