"""MCP servers: their definitions, their connections, and their tools as providers will take them."""
