"""Git worktrees: a subagent's, which ends as a branch, and a session's, which stays."""
