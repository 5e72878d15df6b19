"""Teams: long-lived subagents that share a task board and mail."""
