import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.supervisor.settings.frontmatter import FrontmatterError
from bosun.supervisor.settings.sources import Source, SourceDir
from bosun.supervisor.skills.agent_files import parse_role


def role(fields):
    return parse_role(
        Source(
            SourceDir("agent", Path("/agents"), "user"),
            Path("/agents/My Helper.md"),
            f"---\n{fields}\n---\nThe body.".encode(),
        )
    )


@pytest.mark.parametrize(
    "tools",
    [
        "Grep, Glob",
        "Grep Glob",
        "[Grep, Glob]",
        "\n  - Grep\n  - Glob",
        "\n- Grep\n- 'Glob'",
        "Grep,Glob,Telepathy",
    ],
)
def test_tools_as_people_write_them(tools):
    found = role(f"description: a: b\ntools: {tools}\ncolor: red")
    assert found.tools == {"grep_files", "find_files"} and found.is_read_only
    assert (found.name, found.description, found.instructions) == ("my-helper", "a: b", "The body.")


@pytest.mark.parametrize(
    ("fields", "is_read_only", "has_shell"),
    [
        ("model: inherit", False, True),
        ("read_only: True", True, True),
        ("permissionMode: plan", True, True),
        ("tools: Read, Bash", False, True),
        ("tools: Read, Edit(src/*)", True, False),
        ("tools: []", True, False),
        ('"tools": Read', True, False),
        ("  name: x\n  tools: Read", True, False),
        ("description: a: b\ntools : Read", True, False),
        ("disallowedTools: Bash(rm *)", False, False),
    ],
)
def test_a_restriction_is_never_read_as_wider_than_it_is(fields, is_read_only, has_shell):
    found = role(fields)
    permitted = (found.tools is None or "run_command" in found.tools) and "run_command" not in found.withheld
    assert (found.is_read_only, permitted, found.model) == (is_read_only, has_shell, None)


@pytest.mark.parametrize("fields", ["read_only: maybe", "name: ../", "tools:\n  read: true", "model: [a]"])
def test_a_field_that_cannot_be_read_is_an_error(fields):
    with pytest.raises(FrontmatterError):
        role(fields)


@given(
    st.lists(
        st.sampled_from(["name:", "tools:", "\n", " ", "- ", "[", "'", "&a", "*a", "!!", "é", "/", "|", "\0"])
    )
)
def test_any_frontmatter_gives_a_safe_name_or_an_error(pieces):
    with contextlib.suppress(FrontmatterError):
        assert role("".join(pieces)).name.replace("-", "").isalnum()
