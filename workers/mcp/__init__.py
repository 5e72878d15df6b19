"""The MCP worker. The SDK is slow to import, and lives only here."""
