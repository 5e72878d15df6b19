"""Starting a task in a detached session, in a worktree of its own."""

import os
import re
import unicodedata
from collections.abc import Mapping

from msgspec.structs import replace

from ...protocol.requests import Open, Prompt
from ..background import start_detached

_NAME_WORDS, _MAX_WORD_CHARS = 3, 12
_FILLERS = frozenset({"a", "an", "and", "for", "in", "into", "of", "on", "please", "the", "to"})


def worktree_name(task: str) -> str:
    """From its plain words only, since anything else may be a secret. The end keeps like tasks apart."""
    plain = unicodedata.normalize("NFKD", task[:200]).encode("ascii", "ignore").decode().lower()
    words = (word.strip("/.,:;!?\"'`()") for word in plain.split())
    kept = [
        one for one in words if re.fullmatch(f"[a-z]{{1,{_MAX_WORD_CHARS}}}", one) and one not in _FILLERS
    ]
    return "-".join([*(kept[:_NAME_WORDS] or ["task"]), os.urandom(3).hex()[:5]])


def start_task(task: str, worktree: str, project: str | None, opening: Open, env: Mapping[str, str]) -> str:
    """Gives the session's id. Its warnings are in its transcript."""
    folder = os.fsencode(project) if project else opening.folder
    prompt = Prompt(task, is_literal=not task.startswith("/"))
    opening = replace(opening, folder=folder, worktree=worktree)
    return start_detached(opening, prompt, env, lambda _: None, outlives_us=True).session_id
