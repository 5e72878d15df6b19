import itertools
import shutil
import subprocess

from support.model import delegates, runs

from .measuring import Row, medians, small_repository, timed

PACKAGES, FILES_EACH, SOURCES = 1000, 50, 2000
TEST = "node --test"


def install(project):
    for package, number in itertools.product(range(PACKAGES), range(FILES_EACH)):
        project.write(f"node_modules/p{package}/{number or 'index'}.js", f"module.exports = {package};\n")
    for number in range(SOURCES):
        project.write(f"src/{number // 20}/{number}.js", str(number))
    project.write(".gitignore", "node_modules\n")
    project.write("all.test.js", f"for (let n = 0; n < {PACKAGES}; n++) require(`p${{n}}`);\n")
    project.commit()
    project.configure(find_checks=False, max_parallel_helpers=8)


def space_of(*folders):
    return int(subprocess.check_output(["du", "-scB1", *folders]).split()[-2])


def measure():
    if not shutil.which("node"):
        return
    names = (f"w{number}" for number in itertools.count())
    with small_repository() as project:
        install(project)

        def test(*flags):
            assert not project.task(runs(TEST), flags=flags).events("tool_result")[0]["is_error"]

        def by_hand():
            project.git("worktree", "add", "-q", project.base / next(names))
            test()

        pair = medians(
            lambda: timed(lambda: test("--worktree", next(names))), lambda: timed(by_hand), rounds=5
        )
        baseline = "`git worktree add`, then that run in the parent"
        yield Row("A run of one test in a new worktree, 50,000 files installed", baseline, *pair, 1.5)
        added = space_of(
            project / ".bosun/worktrees/w0/node_modules", project / ".git/worktrees/w0/bosun-layers"
        )
        yield Row(
            "The space of its dependencies",
            "the parent's",
            added,
            space_of(project / "node_modules"),
            0.01,
            "MiB",
        )

        def helpers(count):
            project.model.script_for("test-", runs(TEST))
            run = project.task(delegates(*(f"test-{n}" for n in range(count)), isolate=True))
            results = [one for one in run.events("tool_result") if one["name"] == "run_command"]
            assert [one["is_error"] for one in results] == [False] * count, run

        pair = medians(lambda: timed(lambda: helpers(8)), lambda: timed(lambda: helpers(1)), rounds=1)
        yield Row("Eight isolated subagents that each run that test", "one", *pair, None)
