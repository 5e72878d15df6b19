"""`bosun ps`."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable

from ...protocol.live import Address, LiveStatus
from ...protocol.text import dollars, headline, printable, short_id
from ...supervisor.admin.live import LiveSessions
from ..console.columns import aligned, terminal_width
from ..transport.attachment import AttachError, Attachment, SessionGoneError

_PATIENCE_S = 3.0
_LAST_LOOK_S = 0.01
_HEADINGS = ("ID", "STATE", "NAME", "WHERE", "COST", "PORTS", "DOING")
_WHOLE_COLUMNS = (_HEADINGS.index("ID"), _HEADINGS.index("PORTS"))


def statuses_of(addresses: Iterable[Address]) -> tuple[list[LiveStatus], list[str]]:
    """And a sentence on each that gives none. All are asked before any is waited for."""
    asked: list[Attachment] = []
    statuses: list[LiveStatus] = []
    faults: list[AttachError] = []
    for address in addresses:
        try:
            asked.append(Attachment(address, "status"))
        except AttachError as error:
            faults.append(error)
    deadline = time.monotonic() + _PATIENCE_S
    for attachment in asked:
        try:
            with contextlib.closing(attachment):
                statuses.append(attachment.greeting(max(deadline - time.monotonic(), _LAST_LOOK_S)))
        except AttachError as error:
            faults.append(error)
    return statuses, [str(fault) for fault in faults if not isinstance(fault, SessionGoneError)]


def list_live(*, as_json: bool) -> int:
    sessions = LiveSessions(os.environ)
    statuses, faults = statuses_of(sessions.addresses())
    if as_json:
        sys.stdout.writelines(map(_as_json, statuses))
    elif statuses:
        sys.stdout.writelines(status_table(statuses, terminal_width()))
    elif not faults:
        print("No session is running.", file=sys.stderr)
    sys.stdout.flush()
    for fault in (*faults, *sessions.take_failures()):
        print(f"bosun: {printable(fault)}", file=sys.stderr)
    return 0


def _row(status: LiveStatus, *, has_short_id: bool) -> tuple[str, ...]:
    question, result = status.question, status.result
    ending = result.outcome.replace("_", " ") if result and result.outcome != "success" else ""
    doing = f"{question.title} {question.subject}" if question else status.activity
    return (
        short_id(status.session_id) if has_short_id else status.session_id,
        status.state.replace("_", " ") + " *" * (not status.is_detached),
        headline(status.name, 32),
        os.path.basename(status.project) + (f" ({status.branch})" if status.branch else ""),
        dollars(status.cost_usd) if status.cost_usd else "",
        " ".join(f"localhost:{port}" for _, port in status.ports),
        headline(ending if status.state == "idle" else doing, 48),
    )


def status_table(statuses: Iterable[LiveStatus], width: int | None) -> list[str]:
    """With a terminal's width, ids are short."""
    rows = [_row(status, has_short_id=width is not None) for status in statuses]
    headings = [heading * any(cells) for heading, *cells in zip(_HEADINGS, *rows, strict=True)]
    lines = [f"{line}\n" for line in aligned([headings, *rows], width, _WHOLE_COLUMNS)]
    has_owners = any(row[1].endswith("*") for row in rows)
    return lines + ["* ends with the terminal or the program that started it\n"] * has_owners


def _as_json(status: LiveStatus) -> str:
    from ..headless.json_lines import json_line

    public = ("session_id", "name", "cwd", "project", "branch", "pid", "state", "activity", "cost_usd")
    return json_line(
        {
            "type": "live_session",
            **{name: getattr(status, name) for name in public},
            "detached": status.is_detached,
            "ports": [{"port": port, "forwarded_to": forwarded} for port, forwarded in status.ports],
            "question": status.question
            and {"title": status.question.title, "subject": status.question.subject},
        }
    )
