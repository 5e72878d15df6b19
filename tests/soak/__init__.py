"""Sessions that each meet one fault at a random moment, and are then held to the six promises."""
