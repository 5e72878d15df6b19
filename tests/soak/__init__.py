"""Sessions that meet faults at random moments, and are held to the seven promises after each."""
