"""Landing: a subagent merges and checks a worktree's or a branch's work, and its base branch takes it."""
