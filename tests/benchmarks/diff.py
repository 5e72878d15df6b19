"""From Enter on `/diff` until its screen has arrived at a pseudo-terminal."""

from .measuring import Row, medians, small_repository
from .tui import session

LINES_PER_FUNCTION = 10  # In the diff: a hunk's first line, six of context, one removed and two added.


def source(functions, *, is_changed):
    body = "    total = price * count\n    audit(total)\n" if is_changed else "    total = price + count\n"
    rest = "    if total < 0:\n        raise ValueError('negative')\n    log(total)\n    return total\n\n\n"
    start = 'def step_{0}(price, count):\n    """Step {0}."""\n    check(price, {0})\n'
    return "".join(start.format(number) + body + rest for number in range(functions))


def changed(project, lines, files):
    for is_changed in (False, True):
        for number in range(files):
            functions = lines // files // LINES_PER_FUNCTION
            project.write(f"src/module_{number}.py", source(functions, is_changed=is_changed))
        if not is_changed:
            project.commit()
    return session(project)


def opening(probe):
    probe.press("/diff ")
    seconds = probe.seconds_until("\r", "keys")
    probe.seconds_until("q", "Describe")
    return seconds


def measure():
    with small_repository() as small, changed(small, 200, 1) as short:
        for name, files in (
            ("Opening a diff of 20,000 lines in 100 files", 100),
            ("The same in one file", 1),
        ):
            with small_repository() as large, changed(large, 20_000, files) as long:
                times = medians(lambda: opening(long), lambda: opening(short), rounds=15)
                yield Row(name, "200 lines", *times, target=2)
