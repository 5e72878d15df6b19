import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("protocol", "supervisor", "ui", "workers") for path in (ROOT / top).rglob("*.py")]


def statements_in(node):
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from statements_in(child)


def imported_packages():
    for path in SOURCES:
        for node in statements_in(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_package_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = [*project["dependencies"], *project["optional-dependencies"]["harbor"]]
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    providers = packages_distributions()
    undeclared = {
        package
        for package in set(imported_packages()) - sys.stdlib_module_names
        if declared.isdisjoint(map(canonicalize_name, providers.get(package, [package])))
    }
    assert undeclared == set()


def test_no_pattern_repeats_a_group_possessively():
    """Python matches `(?:...)*+` wrongly before 3.11.5, and Debian 12 has 3.11.2. Write `(?>(?:...)*)`."""
    assert [path for path in SOURCES if re.search(r"\(\?.*\)[*+?]\+", path.read_text())] == []
