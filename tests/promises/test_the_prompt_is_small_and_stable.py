import itertools
import re
import sys

import pytest

from support import mcp_server
from support.model import Turn, calls, refuses, runs, says
from support.model_wires import ENCRYPTED, SIGNATURE


def test_the_first_request_is_small_and_describes_the_project(project, model):
    for n in range(200):
        project.write(f"package_{n % 20}/a_module_with_a_long_name_{n}.py")
    project.write(".gitignore", "scratch/\n")
    project.write("scratch/junk")
    project.commit()
    for n in range(100):
        project.write(f"untracked_{n}.txt")
        project.env[f"SERVICE_{n}_TOKEN"] = f"made-up-{n}"
    project.task()
    [request] = model.requests
    system = request.messages[0]["content"]
    assert len(request.raw) <= 8000
    assert str(project.root) in system and "main; ?? untracked_0.txt" in system and "package_0/" in system
    assert "scratch" not in system and "Do not ask" in system


def test_each_request_extends_the_last_byte_for_byte_also_across_a_resume(project, model):
    project.commit()
    todo = calls("todo_write", todos=[{"content": "Look", "status": "in_progress"}])
    broken = Turn(calls=(("read_file", '{"path": '),))
    project.task(
        todo, calls("write_file", path="new.txt", content="é\n"), broken, runs("git add -A"), says("One.")
    )
    assert len({request.port for request in model.requests}) == 1, "all steps share one connection"
    project.task(runs("ls"), command="continue", mode="readonly")
    assert len(model.requests) == 7
    for earlier, later in itertools.pairwise(model.requests):
        assert later.raw.startswith(earlier.raw.removesuffix(b"]}"))
    assert "read-only" in model.requests[5].messages[-1]["content"]


def test_loaded_tools_are_added_at_the_end_and_stay(project, model):
    project.task(calls("load_tools", names=["apply_patch", "MultiEdit", "read_file"]))
    project.task(command="continue")
    first, second, resumed = (request.tools for request in model.requests)
    assert second == resumed == [*first, "apply_patch", "multi_edit"]
    assert b'"reason":"tools"' in project.journal.read_bytes()


def as_cached(request):
    """Without the marks, which move and are no part of a prompt."""
    return re.sub(rb',"cache_control":{[^}]*}', b"", request.raw)


@pytest.mark.parametrize(
    ("provider", "name", "thought", "has_mcp"),
    [("anthropic", "claude-sonnet-5-6", SIGNATURE, True), ("openai", "gpt-6.1-terra", ENCRYPTED, False)],
)
def test_fifty_steps_that_load_tools_keep_the_cache(project, model, provider, name, thought, has_mcp):
    server = {"command": sys.executable, "args": [mcp_server.__file__], "env": {"EXTRA_TOOLS": 300}}
    project.configure(provider=provider, model=name, mcp_servers={"sea": server} if has_mcp else None)
    project.configure(prices={name: {"input": 1, "output": 1}})  # It spares looking that up.
    early, late = ("mcp__sea__add", "mcp__sea__extra_217") if has_mcp else ("apply_patch", "move_path")
    loaded = {5: "multi_edit", 15: early, 25: "fetch_url", 35: late, 45: "list_dir"}
    steps = [
        calls("load_tools", names=[loaded[n]]) if n in loaded else calls("read_file", path=f"{n}.txt")
        for n in range(48)
    ]
    if has_mcp:
        steps[35] = calls("load_tools", query="weigh anchors")
    for n in range(48):
        project.write(f"{n}.txt", f"Line of file {n}.\n" * 20)
    steps = [says("", thinking="Next.") + step for step in steps]
    assert project.task(*steps[:30]).code == project.task(*steps[30:], command="continue").code == 0
    prompts = list(map(as_cached, model.requests))
    heads = [prompt.removesuffix(b"]}") for prompt in prompts[:-1]]
    assert len(prompts[0]) < 16_000 and all(map(bytes.startswith, prompts[1:], heads))
    assert len(prompts) == 50 and sum(map(len, heads)) / sum(map(len, prompts)) >= 0.95
    last = model.requests[-1]
    assert (
        all(f'"name": "{tool}"' in last.text for tool in loaded.values()) and last.text.count(thought) == 48
    )
    assert set(re.findall(r"mcp__sea__extra_\d+", last.text)) <= {late}
    assert ("inline-tools" in last.headers.get("anthropic-beta", "")) == (provider == "anthropic")


def test_a_server_that_refuses_added_tools_gets_them_in_the_list(project, model):
    project.configure(provider="anthropic", model="claude-sonnet-5-6")
    project.configure(prices={"claude-sonnet-5-6": {"input": 1, "output": 1}})
    first, second = (calls("load_tools", names=[name]) for name in ("multi_edit", "list_dir"))
    assert project.task(first, refuses(400, "Bad request"), second).code == 0
    assert ["tool_addition" in seen.text for seen in model.requests] == [False, True, False, False]
    assert model.requests[-1].tools[-2:] == ["multi_edit", "list_dir"]


def test_looking_at_a_repository_runs_none_of_its_programs(project, model):
    project.write(".gitattributes", "* filter=x diff=x\n")
    project.commit()
    for setting in ("core.fsmonitor", "filter.x.clean", "filter.x.process", "core.pager", "diff.x.textconv"):
        project.git("config", setting, f"touch '{project.base}/ran' #")
    project.git("config", "filter.x.required", "true")
    project.write("README.md", "Hullo.\n")  # Of the same size, so git has to compare content.
    project.task()
    assert not (project.base / "ran").exists() and "M README.md" in model.requests[0].text
