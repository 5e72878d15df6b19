import itertools

from support.model import Turn, calls, runs, says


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


def test_all_steps_share_one_connection(project, model):
    project.task(runs("true"), runs("true"))
    assert len(model.requests) == 3 and len({request.port for request in model.requests}) == 1


def test_looking_at_a_repository_runs_none_of_its_programs(project, model):
    project.write(".gitattributes", "* filter=x diff=x\n")
    project.commit()
    for setting in ("core.fsmonitor", "filter.x.clean", "filter.x.process", "core.pager", "diff.x.textconv"):
        project.git("config", setting, f"touch '{project.base}/ran' #")
    project.git("config", "filter.x.required", "true")
    project.write("README.md", "Hullo.\n")  # Of the same size, so git has to compare content.
    project.task()
    assert not (project.base / "ran").exists() and "M README.md" in model.requests[0].text
