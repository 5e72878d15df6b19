"""What the model is told from files: skills, rules, AGENTS.md, agent files and memory."""
