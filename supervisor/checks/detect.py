"""Finding the commands that check a project. Only one whose program is installed counts."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from ..processes.environment import find_command
from ..sandbox.layer_stack import stored_at
from ..settings.schema import Settings
from ..workspace.paths import Mirror

_MAX_FILE_BYTES = 2**20
_PYTEST_SECTIONS = {
    "pytest.ini": "[pytest]",
    "pyproject.toml": "[tool.pytest",
    "setup.cfg": "[tool:pytest]",
    "tox.ini": "[pytest]",
}
_PYTEST_FILES = (
    "test_*.py",
    "*_test.py",
    "tests/test_*.py",
    "tests/*_test.py",
    "tests/*/test_*.py",
    "test/test_*.py",
)
# Whatever the project's addopts say, pytest is to run every test, name each failure and give its counts.
_PYTEST_OPTIONS = "--maxfail=0 --continue-on-collection-errors -rfE --verbosity=0"
_SCRIPTS = ("typecheck", "lint", "test")
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_BY_MANIFEST = {"Cargo.toml": "cargo test --no-fail-fast", "go.mod": "go test ./..."}


class _Package(msgspec.Struct):
    scripts: dict[str, str] = {}


def checks_of(root: Path, settings: Settings, env: Mapping[str, str], mirrors: Sequence[Mirror]) -> list[str]:
    """`mirrors` lead to the worktree that the folder is in, if any."""
    if settings.check_command:
        return [settings.check_command]
    if not settings.find_checks:
        return []

    def runnable(commands: Iterator[str]) -> list[str]:
        return [one for one in commands if "/" in (program := one.split()[0]) or find_command(program, env)]

    by_manifest = (command for name, command in _BY_MANIFEST.items() if os.path.isfile(root / name))
    found = runnable(_pytest(root, mirrors))[:1] + runnable(_scripts(root)) + runnable(by_manifest)
    return found or runnable(_make(root))[:1]  # A Makefile mostly calls the others.


def in_folder(folder: str, command: str) -> str:
    return command if folder == "." else f"( cd {shlex.quote(os.path.join('.', folder))} && {command} )"


def variables_for_found(env: Mapping[str, str]) -> dict[str, str]:
    """Without CI, some test runners would watch for changes for ever."""
    return {"CI": "true", "PYTEST_ADDOPTS": f"{env.get('PYTEST_ADDOPTS', '')} {_PYTEST_OPTIONS}".lstrip()}


def definitions_of(command: str, root: Path) -> dict[str, str]:
    """The text of each package script, make target and shell script that the command names."""
    scripts = package_scripts(root)
    found = {
        f"The script {name} in package.json": scripts.get(name, "")
        for name in re.findall(r"\b(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)", command)
    }
    for target in re.findall(r"\bmake (?:-\S+ )*([\w-]+)", command):
        found[f"The make target {target}"] = make_rule(target, root)
    return found | shell_scripts(command, root)


def make_rule(target: str, root: Path) -> str:
    """From after the colon to the end of the recipe."""
    rule = re.search(rf"(?m)^{re.escape(target)}\s*:(.*(?:\n(?:[\t#].*)?)*)", _makefile(root))
    return rule[1] if rule else ""


def shell_scripts(command: str, root: Path) -> dict[str, str]:
    return {name: _text(root / name) for name in re.findall(r"[\w./-]+\.(?:ba)?sh\b|\./\S+", command)}


def _pytest(root: Path, mirrors: Sequence[Mirror]) -> Iterator[str]:
    """The likeliest way first."""
    is_configured = any(section in _text(root / name) for name, section in _PYTEST_SECTIONS.items())
    if is_configured or any(next(root.glob(pattern), None) for pattern in _PYTEST_FILES):
        for venv in (".venv", "venv"):
            if stored_at(root / venv / "bin/pytest", mirrors).exists():
                yield f"{venv}/bin/python -m pytest -q"
        yield from (f"{tool} run pytest -q" for tool in ("uv", "poetry") if (root / f"{tool}.lock").exists())
        yield "pytest -q"


def _scripts(root: Path) -> Iterator[str]:
    manager = next((name for lock, name in _LOCK_FILES.items() if (root / lock).exists()), "npm")
    scripts = package_scripts(root)
    for name in _SCRIPTS:
        if name in scripts and "no test specified" not in scripts[name]:  # `npm init` writes that.
            yield "npm test" if (manager, name) == ("npm", "test") else f"{manager} run {name}"


def package_scripts(root: Path) -> dict[str, str]:
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(_text(root / "package.json"), type=_Package).scripts
    return {}


def _make(root: Path) -> Iterator[str]:
    rules = _makefile(root)
    yield from (f"make {t}" for t in ("test", "check") if re.search(rf"^{t}\s*:(?!=)", rules, re.MULTILINE))


def _makefile(root: Path) -> str:
    return _text(root / "GNUmakefile") or _text(root / "makefile") or _text(root / "Makefile")


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_text("utf-8-sig", "replace")
    return ""
