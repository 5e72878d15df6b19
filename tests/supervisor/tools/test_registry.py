from bosun.supervisor.server.bootstrap import make_plugins
from bosun.supervisor.tool_names.builtin import TOOL_NAMES, TOOL_ROWS
from support.tools import TOOLS


def test_each_row_of_the_table_is_a_tool_of_that_name():
    assert tuple(tool.tool_name() for tool in TOOLS.values()) == TOOL_NAMES


def test_each_tool_of_a_plugin_has_a_row():
    names = {tool.tool_name() for plugin in make_plugins() for tool in plugin.tools}
    assert names | {"configure"} == {name for name, row in TOOL_ROWS.items() if row.module is None}
