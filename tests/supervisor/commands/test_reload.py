def test_reloading_asks_about_what_the_project_has_gained(project, model, front_end):
    ui = front_end()
    ui.ask()
    project.write(".claude/commands/ship.md", "Ship it.")
    assert ui.command("/reload", "y") == "success" and ui.ask("/ship").outcome == "success"
