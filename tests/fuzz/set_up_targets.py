"""The files with which a project, bosun's or another agent's, is set up."""

import contextlib
import shlex
import tempfile
from pathlib import Path

import msgspec

from bosun.supervisor.commands.arguments import Arguments
from bosun.supervisor.errors import UserError
from bosun.supervisor.settings.claude_code import from_claude_settings
from bosun.supervisor.settings.codex import from_codex_config
from bosun.supervisor.settings.frontmatter import FrontmatterError, split
from bosun.supervisor.settings.frontmatter_settings import hooks_in, rules_in, servers_in
from bosun.supervisor.settings.hooks import usable_hooks
from bosun.supervisor.settings.layers import Layer
from bosun.supervisor.settings.mcp import definitions_in, unused_keys_in
from bosun.supervisor.settings.opencode import commands_of, from_opencode_config
from bosun.supervisor.settings.project_scope import claims
from bosun.supervisor.settings.schema import Settings
from bosun.supervisor.settings.sources import Source, SourceDir
from bosun.supervisor.skills.agent_files import roles_in
from bosun.supervisor.skills.agents_md import rendered
from bosun.supervisor.skills.instruction_files import InstructionReader
from bosun.supervisor.skills.loader import commands_in, skills_in
from bosun.supervisor.skills.other_instructions import parse_rule

from .broker_targets import NOWHERE

_FILE = NOWHERE / "file.md"
_TYPED = '"a b;$(c)"'


def instructions(data):
    """As a file with imports, and as a rule of Cursor's. No path in it leaves its folder."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in (folder / "a.md", folder / "b c.md"):
            path.write_bytes(data.translate(bytes.maketrans(b"/~", b"_^")))
        reader = InstructionReader(None, str, lambda _: False, lambda _: False)
        rendered(reader._read([folder / "a.md"], folder)).encode()
    with contextlib.suppress(UserError):
        parse_rule(data)[0].encode()


def skill_arguments(data):
    """What was typed stays one word of text to a shell."""
    template, _, typed = data.decode(errors="replace").partition("\n")
    for positions in (True, False):
        arguments = Arguments.for_template(template, typed, ["name"], positions=positions, keywords=True)
        arguments.fill(template), arguments.fill_for_a_shell(template)
    try:
        before = shlex.split(template)
    except ValueError:
        return
    line = Arguments.for_template(template, _TYPED, [], positions=True).fill_for_a_shell(template)
    after = shlex.split(line)
    assert len(after) == len(before) and "".join(after).count("'") == "".join(before).count("'"), line


def frontmatter(data):
    with contextlib.suppress(FrontmatterError):
        fields, _ = split(data)
        rules, hooks = rules_in(fields, _FILE, {}, []), hooks_in(fields, is_claudes=True)
        _use({"permissions": rules, "hooks": hooks, "mcp_servers": servers_in(fields)})
    for kind, origin in (("skill", "claude"), ("rule", "bosun"), ("command", "codex"), ("agent", "claude")):
        source = Source(SourceDir(kind, NOWHERE, origin), _FILE, data, NOWHERE)
        if kind == "agent":
            found = roles_in([source], [])
        elif kind == "command":
            found = commands_in([source], []).values()
        else:
            found = skills_in([source], [], False, []).values()
        msgspec.json.encode([(one.name, one.description) for one in found])


def codex(data):
    with contextlib.suppress(UserError):
        _use(from_codex_config(data, _FILE, []))


def opencode(data):
    with contextlib.suppress(UserError):
        _use(from_opencode_config(data, _FILE, []))
        commands_in(list(commands_of(data, _FILE, NOWHERE)), [])


def claude_code(data):
    with contextlib.suppress(UserError):
        _use(from_claude_settings(data, _FILE, [], [], Settings()))


def _use(values):
    """As a session does with a project's settings."""
    layers = [Layer("a file", values)]
    definitions_in(layers, {}, []), list(unused_keys_in(layers)), list(claims(values, Settings()))
    usable_hooks(values.get("hooks", {}), "a file", [])


SEEDS = {
    instructions: [
        b"---\nglobs: ['*.py', \"a,b\"]\nalwaysApply: false\ndescription: x\n---\nSee @b\\ c.md, (@a.md#x).\n"
        b"```\n@no.md\n```\n`@no` <!-- @no -->\n"
    ],
    skill_arguments: [b'echo $1 "a $ARGUMENTS[0]" \'$2\' \\$0 $name $FILE $ARGUMENTS\none "t w o" FILE=x'],
    frontmatter: [
        b"---\nname: a\ndescription: b: c\nallowed-tools: Bash(git:*), Read\narguments: [x, {name: y}]\n"
        b"tools: Read, Bash(ls)\nmodel: opus\npermissionMode: plan\nmaxTurns: 3\npaths: ['*.py']\n---\n$1\n",
        b"---\nhooks:\n  PreToolUse:\n  - matcher: Bash\n    hooks: [{type: command, command: x, timeout: 1}]"
        b"\nmcpServers:\n  - a\n  - b: {command: c, args: &x [d], env: {E: f}}\nskills: *x\n---\nBody\n",
    ],
    codex: [
        b'model = "m"\n[mcp_servers.a]\ncommand = "c"\nargs = ["d"]\nenv = {E = "f"}\ncwd = "g"\n'
        b'enabled = true\nenv_vars = ["H"]\ntool_timeout_sec = 1.5\ndisabled_tools = ["t"]\n',
        b'[mcp_servers.b]\nurl = "http://a.test"\nbearer_token_env_var = "T"\nhttp_headers = {A = "b"}\n',
    ],
    opencode: [
        b'{"mcp": {"a": {"type": "local", "command": ["c", "{env:D}"], "environment": {"E": "f"}, '
        b'"timeout": 5000}, "b": {"url": "http://a.test", "headers": {"A": "b"}, "oauth": {"scope": "s"}}}, '
        b'"command": {"c": {"template": "Do $1", "description": "d"}}, "instructions": ["x"]}',
        b'{/* a */ "mcp": {}, // b\n}',
    ],
    claude_code: [
        b'{"permissions": {"allow": ["Bash(ls:*)"], "deny": ["Read(/a/**)"], "defaultMode": "plan", '
        b'"additionalDirectories": ["a"]}, "env": {"A": "b"}, "enabledPlugins": {"a@b": true}, '
        b'"hooks": {"Stop": [{"matcher": "a", "hooks": [{"type": "command", "command": "c"}]}]}, '
        b'"mcpServers": {"a": {"command": "c"}}, "model": "opus", "sandbox": {"enabled": true}}'
    ],
}
