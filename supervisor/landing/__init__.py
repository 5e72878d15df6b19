"""Landing: bringing the work of a worktree, or of a helper's branch, onto its base branch."""
