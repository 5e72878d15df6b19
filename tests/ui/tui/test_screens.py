"""The main screens, as text. After a change that is meant, run with --update-snapshots and read the diff."""

import re
from pathlib import Path

import pytest

from support.model import calls, runs, says

REPORT = """\
## Findings

The **cache** in `cache.py:2` never expires, which is a remark that is long enough to wrap.

| Function | Calls |
|---|--:|
| `get` | 1,204 |
| 漢字 | 7 |

```python
def get(key):
    return CACHE[key]
```

- [x] read
- [ ] fix
---
1. one
   - inner"""
TODOS = [{"content": "Read", "status": "completed"}, {"content": "Fix", "status": "in_progress"}]
EDIT = calls("edit_file", path="cache.py", old_string="CACHE[key]", new_string="CACHE.get(key)")


@pytest.fixture
def open_screen(project, terminal):
    project.root = project.home / "shop"
    project.write("cache.py", "def get(key):\n    return CACHE[key]\n")
    project.write("old.txt", "one\ntwo\n")
    project.git("init", "-qb", "main")
    project.configure(sandbox="off", context_tokens=32_000)
    return lambda *arguments, columns=80, rows=30: terminal(*arguments, columns=columns, rows=rows).ready()


@pytest.fixture
def matches(request):
    saved = set()

    def check(screen, name, after):
        def steady():
            text = re.sub(
                r"( ·)? +[\d.]+m?s$|(?<=127.0.0.1):\d+|(?<=bosun) [\d.]+", "", screen.text, flags=re.M
            )
            return re.sub(r"(?<=\S) {6,}(?=[+\d])", "  ", text) + "\n"

        path = Path(__file__).with_name("snapshots") / f"{name}.txt"
        screen.until(lambda: after in screen.text and "esc stops ·" not in screen.text)
        if request.config.getoption("--update-snapshots") and name not in saved:
            saved.add(name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(steady(), encoding="utf-8")
        screen.until(lambda: steady() == path.read_text(encoding="utf-8"))

    return check


def test_the_start_the_command_popup_and_markdown(open_screen, model, matches):
    model.script(says(REPORT, thinking="First the cache.\nThen the rest."))
    screen = open_screen(rows=20)
    matches(screen, "start", after="test-model")
    screen.press("/c")
    matches(screen, "popup", after="/compact")
    screen.resize(80, 36)
    screen.send("\x15report")
    matches(screen, "markdown", after="inner")


def test_an_approval_the_work_the_same_after_continue_and_a_small_screen(open_screen, model, matches):
    command = runs("seq 20 | tee made.txt; mv old.txt new.txt")
    model.script(
        calls("todo_write", todos=TODOS) + EDIT, runs("cat cache.py; exit 3"), command, says("Changed.")
    )
    screen = open_screen(rows=40)
    screen.send("fix it")
    screen.see("then Enter")
    screen.press("\x1b[B")
    matches(screen, "approval", after="▸ y")
    assert screen.screen.title == "? shop · main · bosun"
    screen.press("\r")
    screen.see("Allow this command?")
    screen.send("y")
    matches(screen, "work", after="Done")
    screen.send("/quit")
    assert screen.wait_for_exit() == 0
    left = screen.raw.rpartition(b"\x1b[?1049l")[2].decode()
    assert all(words in left for words in ("fix it", "new.txt", "Changed.", "bosun resume 2"))
    assert "16 more lines" in left and "ctrl+o" not in left and "/quit" not in left
    matches(screen := open_screen("continue", rows=40), "resumed", after="Done")

    model.script(runs("make " + "some-long-target " * 20))
    screen.resize(60, 15)
    screen.send("build")
    matches(screen, "small", after="then Enter")
    screen.press("\x1b")
    screen.see("Not run")
    assert not re.search(r"✗ Run .*\d(ms|s)$", screen.text, re.MULTILINE)  # Waiting is not running.
