"""Reading an agent file, bosun's or Claude Code's."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ...protocol.text import valid_text
from ..errors import did_you_mean
from ..extensions.frontmatter import FrontmatterError, flag_of, names_in, split, text_of
from ..tools.aliases import ALIASES, canonical_name, tools_named
from ..tools.catalog import ONLY_READING, TOOLS, is_tool
from .roles import Role, role_name

_RUN_COMMANDS = {"check_work", "run_with_secrets", "start_server", "send_input"}


def roles_in(files: Iterable[tuple[Path, bytes]], warnings: list[str]) -> Iterator[Role]:
    for path, content in files:
        try:
            yield (role := parse_role(path, content))
            slips = [(name, did_you_mean(name, [*ALIASES, *TOOLS], 0.75)) for name in role.unknown_tools]
            warnings += (
                f"{path}: no tool is called {name}.{hint}" for name, hint in slips if hint and name.isalpha()
            )
        except FrontmatterError as error:
            warnings.append(f"Skipped {path}, which {error}.")


def parse_role(path: Path, content: bytes) -> Role:
    fields, body = split(content)
    if not (name := role_name(text_of(fields, "name") or path.stem)):
        raise FrontmatterError("needs a name with a letter or a digit in it")
    is_read_only = flag_of(fields, "read_only")
    listed, barred = names_in(fields, "tools"), names_in(fields, "disallowedTools") or []
    # A name with a pattern, such as Bash(git log:*), never gives the whole tool, but does withhold it.
    tools = None if listed is None or listed == ["*"] else _known(map(canonical_name, listed))
    withheld = _known(tool for name in barred for tool in tools_named(name.partition("(")[0]))
    only_reads = tools is not None and tools <= {tool.tool_name() for tool in ONLY_READING}
    model = valid_text(text_of(fields, "model"))
    return Role(
        name,
        valid_text(text_of(fields, "description")),
        body,
        is_read_only or only_reads or text_of(fields, "permissionMode") == "plan",
        tools,
        withheld | (_RUN_COMMANDS if "run_command" in withheld else set[str]()),
        None if model in ("", "inherit") else model,
        path,
        tuple(name for name in listed or () if name != "*" and not is_tool(name)),
    )


def _known(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for name in names if is_tool(name)) - {"load_tools"}
