"""The conversation as text for the terminal's own scrollback, where it stays after the TUI has gone."""

import io

from rich.console import Console
from rich.segment import Segment, Segments

from .render.palette import palette_for
from .render.rows import Row
from .scene import Scene
from .transcript.blocks import UserBlock
from .transcript.viewport import Viewport

_MAX_ROWS = 2000  # What tmux keeps by default. It bounds the time to quit, too.


def conversation_text(scene: Scene) -> str:
    """Empty if the user has said nothing."""
    if not scene.transcript.has_conversation:
        return ""
    # The page is the terminal's own now, so the colours must suit that, whatever the theme.
    palette = palette_for(
        "ansi" if scene.footer.status.theme == "ansi" else "auto", scene.has_light_background
    )
    options = scene.viewport.options._replace(palette=palette, images="off", is_live=False)
    *earlier, last = blocks = scene.transcript.blocks
    ends_in_detach = isinstance(last, UserBlock) and last.is_command
    shown = Viewport(earlier if ends_in_detach else blocks, options).lay_out(_MAX_ROWS)
    rows = [row for _, row in shown]
    if len(rows) == _MAX_ROWS:
        rows[0] = Row([Segment("… the start of the conversation is left out", palette.dim)])
    console = Console(file=(text := io.StringIO()), force_terminal=True, width=options.width)
    console.print(Segments(span for row in [*rows, Row()] for span in _line(row)), crop=False)
    return text.getvalue()


def _line(row: Row) -> list[Segment]:
    return [*Segment.apply_style(row.spans, row.fill), Segment.line()]
