"""Git worktrees: a helper's, which ends as a branch, and a session's, which stays."""
