"""Background tasks that failed to start after their terminal had closed. Each is reported once."""

import contextlib
import os
from pathlib import Path

from ...protocol.system.atomic import replace_file
from .live import LIVE

_FAILED = ".failed"


def save_failure(home: Path, report: str) -> None:
    with contextlib.suppress(OSError):
        (home / LIVE).mkdir(mode=0o700, exist_ok=True)
        replace_file(home / LIVE / f"{os.urandom(4).hex()}{_FAILED}", report.encode(), new_mode=0o600)


def take_failures(home: Path) -> list[str]:
    reports: list[str] = []
    for path in sorted((home / LIVE).glob(f"*{_FAILED}")):
        with contextlib.suppress(OSError):
            report = path.read_text(encoding="utf-8", errors="replace")
            path.unlink()
            reports.append(report)
    return reports
