"""The team's panel: its roster and its board."""

from collections.abc import Mapping

from rich.segment import Segment

from ...protocol.teams import TASK_MARKS, MemberShown, TaskShown, TeamShown
from .render.palette import Palette
from .render.rows import BOLD, Row, clipped, spread
from .transcript.calls import spinner_frame
from .transcript.subagents import SubagentProgress

_MAX_TASK_ROWS = 6
_ORDER = ("claimed", "open", "waiting", "done")


def team_rows(
    team: TeamShown,
    progress: Mapping[str, SubagentProgress],
    focus: str | None,
    width: int,
    height: int,
    palette: Palette,
) -> list[Row]:
    """Where room is short, the board gives way first, and then the idle."""
    if height < 1:
        return []
    members = list(team.members)
    if len(members) >= height:
        members.sort(key=lambda one: (one.name != focus, not one.is_working))
    rows = [_heading(team, width, palette)]
    rows += (_member_row(one, progress.get(one.name), one.name == focus, width, palette) for one in members)
    room = min(height - len(rows), _MAX_TASK_ROWS)
    tasks = (
        list(team.tasks)
        if len(team.tasks) <= room
        else sorted(team.tasks, key=lambda one: _ORDER.index(one.state))
    )
    rows += (_task_row(one, width, palette) for one in tasks[: max(room, 0)])
    if len(tasks) > room > 0:
        rows[-1] = Row(clipped([Segment(f"    … {len(tasks) - room + 1} more · /team", palette.dim)], width))
    return rows[:height]


def _heading(team: TeamShown, width: int, palette: Palette) -> Row:
    driver = next((f" · coordinated by {one.name}" for one in team.members if one.is_driver), "")
    left = [
        Segment(f"team {team.title}", BOLD + palette.accent),
        Segment(" · paused" if team.state == "paused" else "", palette.warning),
        Segment(f" · {team.progress}{driver}", palette.dim),
    ]
    return Row(spread(left, [Segment("ctrl+t reads a teammate", palette.dim)] if width >= 72 else [], width))


def _member_row(
    member: MemberShown,
    progress: SubagentProgress | None,
    is_focused: bool,
    width: int,
    palette: Palette,
) -> Row:
    is_asking, is_moving = bool(progress and progress.is_asking), member.is_moving
    if is_asking:
        doing = "needs you"
    elif member.waits_for:
        doing = f"waiting for {member.waits_for}"
    else:
        doing = progress.doing if progress and is_moving else "idle"
    spans = [
        Segment("› " if is_focused else "  ", palette.accent),
        Segment(
            "? " if is_asking else f"{spinner_frame() if is_moving else '·'} ",
            palette.warning if is_asking else palette.accent,
        ),
        Segment(member.name, BOLD),
        Segment(" [driver]" if member.is_driver else "", palette.accent),
        Segment(f" {member.role} · {doing}", palette.dim),
    ]
    return Row(clipped(spans, width))


def _task_row(task: TaskShown, width: int, palette: Palette) -> Row:
    style = None if task.state in ("claimed", "open") else palette.dim
    spans = [
        Segment(f"  {TASK_MARKS[task.state]} ", palette.good if task.state == "done" else style),
        Segment(f"#{task.id} {task.title}", style),
        Segment(f" · {task.owner}" if task.owner else "", palette.dim),
    ]
    return Row(clipped(spans, width))
