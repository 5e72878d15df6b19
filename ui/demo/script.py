"""The demo's project, and the scripted replies that stand in for a model."""

import shlex
import shutil
import sys
from typing import Any, NamedTuple

TASK = "The tests fail. Find out why and fix it."

FILES = {
    "README.md": "# watches\n\nWorks out which watch is on deck. Test with `python3 -m unittest`.\n",
    "watches.py": '''\
"""A ship's day has six watches of four hours, beginning at midnight."""

NAMES = ["middle", "morning", "forenoon", "afternoon", "dog", "first"]


def watch_at(hour):
    return NAMES[round(hour / 4)]
''',
    "test_watches.py": """\
import unittest

from watches import watch_at


class WatchTest(unittest.TestCase):
    def test_midnight_begins_the_middle_watch(self):
        self.assertEqual(watch_at(0), "middle")

    def test_a_watch_lasts_its_four_hours(self):
        self.assertEqual(watch_at(11), "forenoon")
""",
}


class ScriptStep(NamedTuple):
    text: str
    tool: str | None = None
    arguments: dict[str, Any] | None = None


GIVING_UP = ScriptStep(
    "The tests did not pass; their output is above. `bosun doctor` checks this installation."
)


def next_step(messages: list[dict[str, Any]]) -> ScriptStep:
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    test = {"command": f"{python} -B -m unittest"}
    fix = {"path": "watches.py", "old_string": "round(hour / 4)", "new_string": "hour // 4"}
    steps = [
        ScriptStep("I'll run the tests to see the failure.", "run_command", test),
        ScriptStep(
            "Eleven o'clock lands in the wrong watch. Let me read the code.",
            "read_file",
            {"path": "watches.py"},
        ),
        ScriptStep(
            "`round` sends the second half of each watch to the next. It should round down.", "edit_file", fix
        ),
        ScriptStep("Now the tests again.", "run_command", test),
    ]
    taken = sum(message["role"] == "assistant" for message in messages)
    if messages[-1]["role"] == "user" and taken:
        return ScriptStep("I am only the demo's script, and know one task. Set up a model to do more.")
    if taken < len(steps):
        return steps[taken]
    if not messages[-1]["content"].endswith("OK"):
        return GIVING_UP
    return ScriptStep(
        "Fixed `watches.py:7`: `watch_at` rounded to the nearest watch instead of down. Both tests pass."
    )
