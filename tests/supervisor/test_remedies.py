import ast
import re
from pathlib import Path

import pytest

from bosun.supervisor import remedies
from bosun.supervisor.commands.registry import COMMANDS
from support.model import calls, refuses, runs, writes

NEEDS_A_USER = re.compile(
    rf"(?<![\w/.~}}*])(?<!continue )/({'|'.join(COMMANDS)})(?![\w/-]|\.\w)|outside_sandbox: true"
    r"|(?i:\basks? the user|\bpress\b)|\bYes opens|\bEsc\b|Shift\+|Ctrl\+"
)
# These speak only to a user who has typed a command or is being asked, or describe a tool or a setting.
EXEMPT = (
    "remedies.py", "commands/", "setup/", "admin/", "subagents/workflows.py", "teams/recipes.py",
    "To read one first", "To undo one, ", "The user ran /",
    "Nothing was applied. /apply", "Brainstorm changes nothing.", "Yes opens", "/team resume",
)  # fmt: skip


def messages_in(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    pieces = {piece for node in nodes if isinstance(node, ast.JoinedStr) for piece in node.values}
    for node in set(nodes) - docstrings - pieces:
        if isinstance(node, ast.JoinedStr):
            yield "".join(one.value if isinstance(one, ast.Constant) else "{}" for one in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_no_message_needs_a_user_unless_it_has_another_wording():
    nobody, root = remedies.Audience(can_type=False, can_approve=False), Path(remedies.__file__).parent
    said = [
        text
        for folder in (root, root.with_name("workers"))
        for path in folder.rglob("*.py")
        if not str(path.relative_to(folder)).startswith(EXEMPT)
        for text in messages_in(path)
        if " " in text and not text.startswith(EXEMPT)
    ]
    said += [one.unattended for one in vars(remedies).values() if isinstance(one, remedies.Remedy)]
    assert len(said) > 1000 and not [text for text in said if NEEDS_A_USER.search(nobody.worded(text))]


@pytest.mark.usefixtures("bubblewrap")
def test_a_headless_run_names_flags_and_settings(project, model):
    notes = project.write(project.home / "notes.txt", "mine\n")
    project.write(".env", "A=made-up\n")
    project.configure(permissions={"ask": ["run_command(make *)"]})
    remedy_for = {
        "the user can change sandbox_write": runs("touch /usr/made-up"),
        "add ~/notes.txt to sandbox_read": calls("read_file", path=str(notes)),
        "can add it to sandbox_read": runs(
            "python3 -c \"import os; open(os.environ['HOME'] + '/notes.txt')\""
        ),
        "--add-dir": writes(str(project.home / "new.txt"), "x"),
        "remove that ask rule": runs("make all"),
        "approve it there": calls("read_file", path=".env"),
        "to permissions.allow": runs("touch new", outside_sandbox=True),
    }
    run = project.task(*remedy_for.values(), refuses(401, "no"), mode="sandboxed")
    for remedy, result in zip(remedy_for, model.results, strict=True):
        assert remedy in result.replace(str(project.home), "~")
    assert "bosun login" in run.events("error")[0]["message"] and not NEEDS_A_USER.search(run.out)


@pytest.mark.usefixtures("bubblewrap")
def test_what_a_refusal_names_lets_the_call_run(project, model):
    leaving = runs("touch new", outside_sandbox=True)
    project.task(leaving)
    rule = re.search(r"add (.*) to permissions.allow", model.results[0])[1]
    project.configure(permissions={"allow": [rule]})
    run = project.task(leaving, runs("touch /usr/made-up"))
    assert not run.events("tool_denied") and (project / "new").exists()
    assert "outside_sandbox: true" in model.results[-1]


def test_a_mode_is_not_suggested_to_an_agent_that_cannot_have_it(project, model):
    project.write(
        project.state / "agents/careful.md", "---\ndescription: Asks\npermission: ask\n---\nTake care."
    )
    project.task(writes("a.txt", "x"), mode="ask")
    assert "pass --permission-mode accept-edits" in model.results[-1]
    project.task(writes("a.txt", "x"), flags=["--agent", "careful"])
    assert "--permission-mode" not in model.results[-1]
    project.configure(allowed_commands=re.findall(r'add "(.*)" to allowed_commands', model.results[-1]))
    assert project.task(writes("a.txt", "x"), flags=["--agent", "careful"]).code == 0
