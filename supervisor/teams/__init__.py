"""Teams: long-lived helpers that share a task board and mail."""
