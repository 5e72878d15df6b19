import sys
import time

from .measuring import Row, medians, small_repository, timed


def measure():
    with small_repository() as project:

        def python(code):
            return timed(lambda: project.spawn([sys.executable, "-c", code]).wait())

        def first_request():
            began = time.perf_counter()
            project.task()
            return project.model.requests[-1].arrived - began

        version = medians(
            lambda: timed(lambda: project.start("--version").wait()), lambda: python(""), rounds=40
        )
        yield Row("`bosun --version`", "bare Python", *version, target=2)

        # Like the request, the baseline is timed up to its last import, without the interpreter's exit.
        # It leaves out httpx's command line as bosun does, which would otherwise flatter the ratio.
        imports = "import sys; sys.modules['httpx._main'] = None; "
        imports += "import trio, httpx, msgpack, typer, os; os._exit(0)"
        launch = medians(first_request, lambda: python(imports), rounds=20)
        yield Row("Launch to first request", "importing trio, httpx, msgpack and typer", *launch, target=1.3)
