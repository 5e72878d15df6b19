"""Edit a message in the user's external editor ($VISUAL or $EDITOR)."""

import os
import subprocess
import tempfile
from pathlib import Path


def edit_externally(text: str) -> str | None:
    """None if the editor fails, which is also how vi's `:cq` cancels."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="bosun-") as folder:
        path = Path(folder, "message.md")
        path.write_text(text, encoding="utf-8")
        # By convention the variable is shell text, as in "code --wait".
        if (
            subprocess.run(["/bin/sh", "-c", f'{editor} "$1"', "sh", path], check=False).returncode
            or not path.is_file()
        ):
            return None
        return path.read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n")
