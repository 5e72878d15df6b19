import threading

from support.model import calls, runs, says
from support.team import cast, claims, completes, recipe, requests_of, starts
from support.waiting import until


def test_the_panel_focus_mode_and_the_exit_grace(project, model, tui):
    recipe(project, "ann", "bob")
    ann = [
        claims(1),
        runs("touch hers"),
        completes(1),
        says("her-own-words"),
        says("", hold=threading.Event()),
    ]
    cast(model, ann=ann, conversation=[starts("Rig it") + calls("team_delegate", name="bob", brief="lead")])
    screen = tui()
    screen.send("go")
    for text in (
        "▸ spawned ann — engineer",
        "bob [driver]",
        "coordinated by bob",
        "[ann] wants to run: touch hers",
    ):
        screen.see(text)
    screen.send("y")
    for text in ("✓ [ann] task #1 done: Rig it", "● #1 Rig it", "ann engineer · idle"):
        screen.see(text)
    screen.press("\x14")
    screen.see("her-own-words")
    screen.send("one more thing")
    until(lambda: "From the user: one more thing" in requests_of(model, "ann")[-1].text)
    screen.send("/quit")
    screen.see("finishing up (up to 30s)…")
    screen.press("\x03")
    screen.see("interrupted, 2 teammate(s) flushed to disk")
    screen = tui("continue")
    screen.see("Resume?")
    screen.send("y")
    screen.see('team "crew" resumed — 2 teammate(s) back online')
