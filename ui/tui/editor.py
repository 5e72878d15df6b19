"""The user's external editor ($VISUAL or $EDITOR), for a message or for a file."""

import os
import subprocess
import tempfile
from pathlib import Path

# Most editors take `+LINE` before the file. These take `FILE:LINE`, after these options.
_WITH_A_COLON: dict[str, list[str]] = {
    **{name: ["--goto"] for name in ("code", "code-insiders", "codium", "cursor", "windsurf")},
    **{name: [] for name in ("subl", "zed", "hx", "helix")},
}
_WITH_AN_OPTION = ("idea", "pycharm", "webstorm", "goland", "clion", "kate", "mate")


def edit_externally(text: str) -> str | None:
    """None if the editor fails, which is also how vi's `:cq` cancels."""
    with tempfile.TemporaryDirectory(prefix="bosun-") as folder:
        path = Path(folder, "message.md")
        path.write_text(text, encoding="utf-8")
        if not (_run(str(path)) and path.is_file()):
            return None
        return path.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n")


def edit_file(path: str, line: int) -> bool:
    """The path is absolute, so it cannot be taken for an option."""
    for name in (os.path.basename(word.strip("\"'")) for word in _editor().split()):
        if name in _WITH_A_COLON:
            return _run(*_WITH_A_COLON[name], f"{path}:{line}")
        if name in _WITH_AN_OPTION:
            return _run("--line", str(line), path)
    return _run(f"+{line}", path)


def _editor() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"


def _run(*arguments: str) -> bool:
    # By convention the variable is shell text, as in "code --wait".
    return not subprocess.run(
        ["/bin/sh", "-c", f'{_editor()} "$@"', "sh", *arguments], check=False
    ).returncode
