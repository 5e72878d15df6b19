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
        imports = "import trio, httpx, msgpack, typer, os; os._exit(0)"
        lean = f"import sys; sys.modules['httpx._main'] = None; {imports}"
        launch, plainly, leanly = medians(
            first_request, lambda: python(imports), lambda: python(lean), rounds=20
        )
        yield Row("Launch to first request", "importing trio, httpx, msgpack and typer", launch, plainly, 1.3)
        yield Row("The same", "without httpx's command line, which bosun skips", launch, leanly, None)
