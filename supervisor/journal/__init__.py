"""What is stored of a session, and how it is found again."""
