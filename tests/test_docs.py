"""The manual stays in step with the code."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import get_args

import msgspec
import pytest
import typer.main

from bosun.supervisor.commands.registry import COMMANDS, is_built_in
from bosun.supervisor.permissions.roles import AGENTS
from bosun.supervisor.settings.presets import PRESETS
from bosun.supervisor.settings.schema import Effort, Permission, SandboxMode, Settings
from bosun.ui.cli.app import build_app
from bosun.ui.cli.options import OPTIONS, take_options
from bosun.ui.headless.exit_codes import EXIT_CODES
from support.model import calls, says
from support.tools import TOOLS

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())


def page(name):
    return PAGES[ROOT / "docs" / name]


def section(heading):
    return page("commands.md").partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def blocks(*languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)


def subcommands(command=None, words=()):
    command = command or typer.main.get_command(build_app())
    yield words, command
    for name, inner in getattr(command, "commands", {}).items():
        yield from subcommands(inner, (*words, name))


def test_every_subcommand_and_flag_is_in_the_reference():
    names = [option.flag for option in OPTIONS]
    for words, command in subcommands():
        names += [" ".join(["bosun", *words])]
        names += [flag for one in command.params for flag in one.opts if flag.startswith("--")]
    assert [name for name in names if not re.search(rf"{name}(?![\w-])", section("Command line"))] == []


def test_the_reference_has_no_flag_that_bosun_lacks():
    known = {flag for _, command in subcommands() for one in command.params for flag in one.opts}
    known |= {"--help", "--continue", *(option.flag for option in OPTIONS)}
    assert set(re.findall(r"--[a-z][\w-]+", section("Command line"))) - known == set()


def test_the_slash_commands_are_those_in_the_reference():
    listed = set(re.findall(r"`/([\w-]+)", section("Slash commands")))
    assert set(COMMANDS) - listed == set() and all(map(is_built_in, listed))


def test_every_tool_and_exit_code_is_described():
    assert [name for name in TOOLS if f"`{name}`" not in MANUAL] == []
    for outcome, code in EXIT_CODES.items():
        assert outcome == "interrupted" or f"| {code} | `{outcome}` |" in page("automation.md")


def test_a_shell_completes_the_values_that_settings_take():
    words = {option.flag: set(option.words.split()) for option in OPTIONS if option.words}
    assert words == {
        "--provider": set(PRESETS),
        "--effort": set(get_args(Effort)),
        "--agent": set(AGENTS),
        "--permission-mode": set(get_args(Permission)),
        "--sandbox": set(get_args(SandboxMode)),
    }


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[path]):
        target = (path.parent / name).resolve() if name else path
        assert target.exists(), name
        headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
        anchors = {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}
        assert not anchor or anchor in anchors, f"{name}#{anchor}"


def test_every_page_is_in_the_contents():
    listed = {ROOT / name for name in re.findall(r"(?m)^\| .*\]\((.*)\)", PAGES[ROOT / "README.md"])}
    assert set(PAGES) - listed == {ROOT / "README.md"}


def test_every_example_of_settings_is_accepted(project):
    examples = [one for one in map(json.loads, blocks("json")) if isinstance(one, dict)]
    examples = [one for one in examples if "agent_servers" not in one]  # The editor's own.
    for example in examples:
        assert set(example) <= set(Settings.__struct_fields__)
        msgspec.convert(example, Settings)
        project.write(project.state / "settings.json", json.dumps(example))
        run = project.bosun("permissions", "explain", "ls")
        assert (run.code, run.err) == (0, ""), example


def command_lines():
    lines = "\n".join(blocks("sh", "console")).replace("\\\n", "")
    return [
        shlex.split(line)
        for line in re.findall(
            r"(?:^|[|$] |=… |uv run )bosun\b((?:'[^']*'|\"[^\"]*\"|[^#|>\n])*)", lines, re.MULTILINE
        )
    ]


def test_every_example_of_a_command_line_is_understood():
    known = dict(subcommands())
    assert len(command_lines()) > 25
    for example in command_lines():
        _, words = take_options(example)
        path = max((one for one in known if one == tuple(words[: len(one)])), key=len)
        assert path or not words, example
        if path:
            known[path].make_context("bosun", words[len(path) :])


def test_every_example_that_needs_no_other_server_runs(project, model):
    project.write("risks.schema.json", "{}")
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    project.configure(find_checks=False)
    model.otherwise = says("{}")
    session = project.task().result["session_id"]
    # These reach other servers, wait for a person, or have tests of their own.
    left_out = {
        "mcp",
        "import",
        "init",
        "doctor",
        "demo",
        "team",
        "--provider",
        "--trust-project",
        "--worktree",
        "--attempts",
        "--goal",
        "land",
        "--background",
        "attach",
        "send",
        "wait",
        "stop",
    }
    examples = [one for one in command_lines() if one not in ([], ["continue"], ["resume"])]
    for example in (one for one in examples if left_out.isdisjoint(one)):
        run = project.bosun(
            *(session if word == "3bc50c" else word for word in example), piped=b"made-up text"
        )
        assert run.code == 0, (example, run)


def test_the_examples_of_adding_to_bosun_work(project, model):
    copy = project.base / "copy/bosun"
    for package in ("protocol", "supervisor", "ui", "workers"):
        shutil.copytree(ROOT / package, copy / package)
    for name, kind, text in re.findall(r"`(\S+)`:\n\n```(\w+)\n(.*?)```", page("development.md"), re.DOTALL):
        if kind == "python":
            (copy / name).write_text(text)
        for kept, added in re.findall(r"^ (.*\n)\+(.*\n)", text * (kind == "diff"), re.MULTILINE):
            source = (copy / name).read_text()
            assert source.count(kept) == 1, kept
            (copy / name).write_text(source.replace(kept, kept + added))
    start = (
        f"import sys; sys.path.insert(0, '{copy.parent}'); from bosun.ui.cli.entry import main; exit(main())"
    )
    project.program = [sys.executable, "-c", start]
    project.write("two", "first\nsecond\n")
    run = project.task(calls("peek", path="two"), flags=["--provider", "jan", "--base-url", model.url])
    assert run.events("session")[0]["provider_name"] == "Jan"
    assert "first" in model.results[0] and "second" not in model.results[0]
    assert str(project.state / "sessions") in project.bosun("run", "/where").out
