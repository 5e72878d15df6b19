"""The commands that a check consists of, and whether a failing run got to the end of them."""

import re
from collections.abc import Sequence
from pathlib import Path

from .detect import make_rule, package_scripts, shell_scripts

_MAX_DEPTH = 4
_MAX_STEPS = 200
_CHECKS_NOTHING = re.compile(
    r"#.*|\w+=\S*|(?:true|:|echo|printf|set|cd|export|source|\.|mkdir|rm|cp|touch|sleep)(?: [^|]*)?|"
)
_RUNS_NO_TEST = re.compile(
    r"(?:! |npx |uv run |poetry run |python3? -m )?(?:false|test|\[|grep|diff|cmp|tsc|eslint|prettier|ruff"
    r"|black|flake8|mypy|pyright|cc|gcc|pip install|uv sync|npm (?:ci|install)"
    r"|(?:go|cargo) (?:build|vet|clippy|fmt))(?: [^|]*)?"
)
_FAILS_FAST = re.compile(
    r"--bail\b|-fail-?fast\b(?<!no-fail-fast)|unittest.* -f\b|mocha.* -b\b|run-s\b|npm-run-all"
)
_STOPPED = re.compile(
    r"""^(?:
        !{3,}[ ].*[ ]!{3,}$                                   # pytest
      | Bail[ ]out!                                           # TAP
      | Test[ ]Suites:.*\d[ ]of[ ]\d+[ ]total                 # Jest
      | panic:[ ]                                             # go
      | error:[ ]could[ ]not[ ]compile                        # cargo
      | \[(?:Timed[ ]out[ ]after|Killed[ ]by[ ]signal)[ ]
    )""",
    re.MULTILINE | re.VERBOSE,
)


def steps_of(script: str, root: Path, depth: int = 0) -> list[str]:
    """In order, with package scripts, make targets and shell scripts written out."""
    steps: list[str] = []
    for statement in re.split(r"\n|;|&&", re.sub(r"(?m)^\s*#.*|\\\n", "", script)):
        step = statement.strip().lstrip("@-")
        if len(steps) < _MAX_STEPS and not _CHECKS_NOTHING.fullmatch(step):
            inner = _body(step, root) if depth < _MAX_DEPTH else ""
            steps += steps_of(inner, root, depth + 1) if inner else [step]
    return steps


def may_run_tests(steps: Sequence[str]) -> bool:
    return not all(map(_RUNS_NO_TEST.fullmatch, steps))


def stopped_early(steps: Sequence[str], output: str, *, ran_tests: bool) -> bool:
    """Of a run that failed. True also where nothing shows that it reached its last step."""
    if _STOPPED.search(output) or any(map(_FAILS_FAST.search, steps)):
        return True
    if "error: test failed, to rerun" in output and not re.search(r"error: \d+ targets? failed", output):
        return True
    # make and npm print a command as they start it.
    printed = {line.removeprefix("> ") for line in output.split("\n")}
    if len(steps) < 2 or (steps[-1] in printed and steps[-1] not in steps[:-1]):
        return False
    return not ran_tests or may_run_tests(steps[:-1])


def _body(step: str, root: Path) -> str:
    if called := re.fullmatch(r"(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)", step):
        scripts = package_scripts(root)
        return "\n".join(filter(None, (scripts.get(when + called[1]) for when in ("pre", "", "post"))))
    if called := re.fullmatch(r"(?:make|\$\(MAKE\))((?: \w[\w-]*)+)", step):
        first, *later = called[1].split()
        needs, _, recipe = make_rule(first, root).partition("\n")
        needs, _, inline = needs.partition("#")[0].partition(";")
        earlier = [f"make {one}" for one in needs.split() if "$" in one or make_rule(one, root)]
        return "\n".join([*earlier, inline, recipe, *(f"make {one}" for one in later)]).strip()
    if called := re.match(r"(?:(?:ba)?sh )?(\S+)[^|]*$", step):
        text = "".join(shell_scripts(called[1], root).values())
        return text if called[1].endswith("sh") or re.match(r"#!.*sh\b", text) else ""
    return ""
