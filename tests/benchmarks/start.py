import sys
import time

from .measuring import Row, medians, small_repository, timed

# Like the request, the baseline is timed up to its last import, without the interpreter's exit.
LIBRARIES = (
    "import os, sys; sys.modules['httpx._main'] = None; import trio, httpx, msgpack, typer; os._exit(0)"
)


def first_request(project):
    began = time.perf_counter()
    project.task()
    return project.model.requests[-1].arrived - began


def python_seconds(project, code):
    return timed(lambda: project.spawn([sys.executable, "-c", code]).wait())


def measure():
    with small_repository() as project:
        version = medians(
            lambda: timed(lambda: project.start("--version").wait()),
            lambda: python_seconds(project, ""),
            rounds=40,
        )
        yield Row("`bosun --version`", "bare Python", *version, target=2)

        launch = medians(
            lambda: first_request(project), lambda: python_seconds(project, LIBRARIES), rounds=20
        )
        baseline = "importing trio, httpx without its command line, msgpack and typer"
        yield Row("Launch to first request", baseline, *launch, target=1.3)
