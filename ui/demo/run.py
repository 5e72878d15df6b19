"""Run the demo in a temporary project and home."""

import os
import sys
import tempfile
from pathlib import Path

from .script import FILES, TASK
from .server import serve_script

_WORD_PAUSE_S = 0.04


def run_demo(*, as_json: bool, on_screen: bool = False) -> int:
    project = Path(tempfile.mkdtemp(prefix="bosun-demo-"))
    for name, content in FILES.items():
        (project / name).write_text(content, encoding="utf-8")
    remark = (
        "This is a demo: no model is involved. Its replies are a fixed script, served on this machine.\n"
        f"The supervisor, workers, commands and edits are real, and work in {project}."
    )
    with (
        tempfile.TemporaryDirectory(prefix="bosun-demo-home-") as home,
        serve_script(_WORD_PAUSE_S if sys.stderr.isatty() else 0) as server,
    ):
        # The user's own settings, key and sessions stay out of it.
        os.environ["BOSUN_HOME"] = home
        os.environ.pop("CUSTOM_API_KEY", None)
        model = {
            "provider": "custom",
            "base_url": server.base_url,
            "model": "demo-script",
            "context_tokens": 128_000,
        }
        settings = {**model, "permission": "auto"}
        if on_screen:
            from ..tui.start import run_tui

            code = run_tui(
                {"folder": os.fsencode(project), "overrides": settings}, remark=remark, demo_task=TASK
            )
            return code or int(server.has_given_up)
        from ...protocol.requests import Open
        from ..headless.run import run_headless

        print(f"{remark}\n\n> {TASK}\n", file=sys.stderr)
        return run_headless(Open(os.fsencode(project), settings), TASK, as_json=as_json) or int(
            server.has_given_up
        )
