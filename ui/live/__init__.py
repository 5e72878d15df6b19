"""What the command line does with live sessions: listing, joining, steering, awaiting and stopping them."""
