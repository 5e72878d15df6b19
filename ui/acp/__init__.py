"""The Agent Client Protocol, for editors. It runs on asyncio, with a supervisor process for each session."""
