"""Finding changed code that a server may load when it starts, beyond the scripts that its command names."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..shell_analysis.project_code import ProjectCode

# For each script or tool, the paths that it may load. Any other tool may load anything.
_LOADS = {
    r"python.*|uv|poetry|pdm|hatch|pipenv|.*\.py": r".*\.(py|pth)",
    r"npx|pnpx|bunx": r".*/(node_modules/(?!\.cache/|\.vite).*|\.npmrc)",
    r".*\.[cm]?[jt]s": r".*\.[cm]?[jt]s",
    r".*\.(ba|z)?sh": r".*\.(ba|z)?sh",
}


def changed_code(command: str, folder: Path, env: Mapping[str, str], since_ns: int) -> str | None:
    """The first such file in the folder. It may walk all of that, so call it from a thread."""
    code = ProjectCode(command, folder, env, lambda path: path.is_relative_to(folder))
    patterns = [
        next((paths for runs, paths in _LOADS.items() if re.fullmatch(runs, name)), ".*")
        for name in (*code.found, *["python"] * code.has_inline_python)
    ]
    on_path = (folder / one for one in env.get("PATH", "").split(os.pathsep) if one)
    patterns += (f"{re.escape(str(one))}/[^/]*" for one in on_path if one.is_relative_to(folder))
    loads = re.compile("|".join(patterns), re.DOTALL)
    for path in filter(loads.fullmatch, _files_in(folder)) if patterns else ():
        with contextlib.suppress(OSError):
            if os.lstat(path).st_ctime_ns > since_ns:
                return os.path.relpath(path, folder)
    return None


def _files_in(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = (name for name in folders if name not in (".git", ".bosun"))
        yield from (os.path.join(parent, name) for name in files)
