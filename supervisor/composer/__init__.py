"""The supervisor's side of typing: `@` mentions and their completion, `!` commands, and history."""
