"""The tools as a session has them."""

from bosun.supervisor.server.bootstrap import make_plugins, tool_registry

TOOLS = tool_registry(make_plugins())
