import threading

from support.model import delegates, runs, says, writes


def test_each_helper_has_a_live_line_asks_by_name_and_ends_as_a_block(project, model, tui):
    project.commit()
    project.configure(max_parallel_helpers=2)
    model.script_for(
        "Edit the notes", runs("echo looked"), writes("notes.txt", "a new line\n"), says("Edited.")
    )
    model.script_for("Think hard", says("", hold=threading.Event()))
    model.script(delegates("Edit the notes", "Think hard", isolate=True))
    screen = tui()
    screen.send("go")
    for text in ("Allow this write for engineer-1?", "a new line", "engineer-2 Think hard · thinking"):
        screen.see(text)
    screen.send("y")
    screen.see("into your files: /apply bosun/engineer-1")
    assert "echo looked" not in screen.text
    screen.click(*screen.find("✓ engineer-1"))
    screen.see("echo looked")
    screen.send("/helpers stop engineer-2")
    screen.see("■ engineer-2")
    screen.see("Done.")
