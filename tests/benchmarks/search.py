"""A search that must read every file, against ripgrep by itself. Both find the tree in the kernel's cache."""

import shutil
import subprocess

from support.model import calls

from .measuring import Row, medians, small_repository, timed

FILES = 500_000
PATTERNS = {"a word": "needle", "a regular expression": r"def \w+_needle\("}


def fill(root):
    (root / ".gitignore").write_text("__pycache__/\n*.py[cod]\n*.log\n/build/\n.venv\nnode_modules/\n")
    for number in range(FILES):
        folder = root / f"p{number // 5000}/m{number // 20 % 250}"
        if number % 20 == 0:
            folder.mkdir(parents=True)
        needle = "def a_needle(): ...\n" * (number % 50_000 == 0)
        (folder / f"f{number}.py").write_text(f"x = {number}  # café\n" * 20 + needle)


def compared(project, pattern):
    def ours():
        starting = calls("grep_files", pattern=pattern, path=".gitignore")  # It starts the worker.
        project.task(starting, calls("grep_files", pattern=pattern), mode="readonly")
        assert project.model.results[-1].count("a_needle") == FILES // 50_000
        earlier, later = project.model.requests[-2:]
        return later.arrived - earlier.answered

    def bare():
        command = ["rg", "--no-config", "--line-number", pattern, "."]
        return timed(lambda: subprocess.run(command, cwd=project.root, capture_output=True, check=True))

    return medians(ours, bare, rounds=5)


def measure():
    if not shutil.which("rg"):
        return
    with small_repository() as project:
        fill(project.root)
        for name, pattern in PATTERNS.items():
            yield Row(f"`grep_files` for {name} in {FILES:,} files", "`rg`", *compared(project, pattern), 1.5)
