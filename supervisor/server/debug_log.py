"""`--debug`: a log of requests, events, connections and processes, with secrets taken out."""

import logging
import logging.handlers
import os
import platform
import re
import time
from collections.abc import Mapping
from pathlib import Path

from ...protocol import __version__
from ...protocol.system.keys import is_key_variable
from ...protocol.text import one_line
from ..secrets.patterns import PLACEHOLDER
from ..secrets.redaction import Redactor
from ..storage.locks import hold_until_exit, is_held

_KEPT_LOGS = 20
_MAX_BYTES = 16 * 2**20
_MAX_LINE_CHARS = 4000
_MIN_KEY_CHARS = 8
# A password, a path or a query can each be a secret, so only the host stays.
_ADDRESS = re.compile(r"""(://)(?:[^\s/"']*@)?([^\s/?#"'\\]*)[^\s"'\\]*""")
# The quotes may be those of JSON within JSON.
_AFTER_A_HINT = re.compile(
    r"""((?:auth|authorization|key|token|secret|passw(?:or)?d|cookie)[\\"']*[=: ]+"""
    r"""[\\"']*(?:Bearer |Basic )?)"""
    r"""[^\s\\"']+""",
    re.IGNORECASE,
)


def start_log(home: Path, redactor: Redactor, env: Mapping[str, str]) -> str:
    """Gives what the user should know."""
    folder = home / "logs"
    for level in (home, folder):
        level.mkdir(mode=0o700, parents=True, exist_ok=True)
    for old in sorted(folder.glob("*.log*"), reverse=True)[_KEPT_LOGS - 1 :]:
        if not is_held(home, old.name.removesuffix(".1")):
            old.unlink(missing_ok=True)
    path = folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.log"
    hold_until_exit(home, path.name)
    path.touch(0o600)
    handler = logging.handlers.RotatingFileHandler(
        path, maxBytes=_MAX_BYTES, backupCount=1, encoding="utf-8", errors="replace"
    )
    handler.setFormatter(_Redacting(redactor, env))
    logging.raiseExceptions = False  # A full disk must not print tracebacks.
    for name, level in (("bosun", logging.DEBUG), ("httpx", logging.INFO)):
        logging.getLogger(name).setLevel(level)
        logging.getLogger(name).addHandler(handler)
    logging.getLogger(__name__).info(
        "bosun %s, Python %s, %s %s",
        __version__,
        platform.python_version(),
        os.uname().sysname,
        os.uname().release,
    )
    return f"The debug log is {path}"


class _Redacting(logging.Formatter):
    def __init__(self, redactor: Redactor, env: Mapping[str, str]) -> None:
        super().__init__("%(asctime)s %(name)s %(message)s")
        self._redactor = redactor
        self._keys = [
            key for name, key in env.items() if is_key_variable(name) and len(key) >= _MIN_KEY_CHARS
        ]

    def format(self, record: logging.LogRecord) -> str:
        text = self._redactor.text(super().format(record))
        for key in self._keys:
            text = text.replace(key, PLACEHOLDER)
        text = _ADDRESS.sub(r"\1\2", text[:_MAX_LINE_CHARS])
        return one_line(_AFTER_A_HINT.sub(rf"\1{PLACEHOLDER}", text))
