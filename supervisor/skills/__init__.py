"""What people extend bosun with: instructions, skills, rules, commands, hooks and MCP servers."""
