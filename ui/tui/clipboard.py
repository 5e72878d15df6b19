"""Read the system clipboard. A terminal pastes text only, so an image has to be fetched."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_WAIT_S = 5
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms; $image = [Windows.Forms.Clipboard]::GetImage(); "
    "if ($image) { $image.Save(($bytes = [IO.MemoryStream]::new()), 'Png'); "
    "$bytes.WriteTo([Console]::OpenStandardOutput()) }"
)


class ClipboardError(Exception):
    pass


class Clipboard:
    def __init__(self) -> None:
        self._folder: str | None = None

    def read(self) -> str:
        """What to paste. An image is saved until the end, and pasted as if its file had been dropped."""
        if isinstance(content := _content(), str):
            return content
        self._folder = self._folder or tempfile.mkdtemp(prefix="bosun-")
        (path := Path(self._folder, f"pasted-{len(os.listdir(self._folder)) + 1}.png")).write_bytes(content)
        return str(path)

    def close(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)


def _content() -> bytes | str:
    """A PNG if it holds one, or else its text."""
    if not (readers := [pair for pair in _readers() if shutil.which(pair[0][0])]):
        program = "pngpaste" if sys.platform == "darwin" else "wl-clipboard or xclip, and a desktop"
        raise ClipboardError(f"Ctrl+V needs {program}. @file attaches a picture too.")
    for for_image, for_text in readers:
        if (data := _output(for_image)).startswith(b"\x89PNG"):
            return data
        if text := _output(for_text).decode(errors="replace"):
            return text
    raise ClipboardError("The clipboard has no picture and no text.")


def _readers() -> Iterator[tuple[list[str], list[str]]]:
    if os.environ.get("WAYLAND_DISPLAY"):
        yield ["wl-paste", "--type", "image/png"], ["wl-paste", "--no-newline", "--type", "text"]
    if os.environ.get("DISPLAY"):
        xclip = ["xclip", "-selection", "clipboard", "-out"]
        yield [*xclip, "-target", "image/png"], xclip
    if os.environ.get("WSL_DISTRO_NAME"):
        shell = ["powershell.exe", "-NoProfile", "-Command"]
        yield [*shell, _POWERSHELL], [*shell, "Get-Clipboard -Raw"]
    if sys.platform == "darwin":
        yield ["pngpaste", "-"], ["pbpaste"]


def _output(argv: list[str]) -> bytes:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_WAIT_S, check=True
        ).stdout
    return b""
