"""Limits that the kernel holds. A profile says what they are, and a back end starts a worker within them."""
