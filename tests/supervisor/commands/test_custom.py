from bosun.protocol.interaction import Commands
from support.hooks import hook
from support.skills import skill


def test_prompts_take_arguments(project, model, front_end):
    commands = project.home / ".claude/commands"
    project.write(
        commands / "git/ship.md",
        skill("Ships", "Ship $1 to $2 ($ARGUMENTS), not $3.", **{"argument-hint": "[app] [place]"}),
    )
    project.write(commands / "tmp.md", "Tidy up.")
    project.write(
        commands / "commit.md", """Status: !`echo "in-$1" $1 x@ | awk '{print $1, $2, "@" "README.md"}'`"""
    )
    project.write(commands / "price.md", "It costs $5.")
    ui = front_end(permission="auto")
    for line, prompt in {
        '/ship "big app" $1': 'Ship big app to $1 ("big app" $1), not $3.',
        "/tmp it's full": "Tidy up.\n\nit's full",
        "/price C:\\new": "It costs $5.\n\nC:\\new",
    }.items():
        ui.ask(line)
        assert model.requests[-1].messages[-1]["content"].endswith(prompt)
    ui.ask("/custom:commit 'a;b'")
    told = model.requests[-1].text
    assert "in-a;b a;b @README.md" in told and (project / "README.md").read_text().strip() not in told
    assert {"git:ship", "ship", "custom:commit", "commit"} <= {
        one.name for one in ui.seen(Commands)[-1].commands
    }


def test_a_script_command_passes_hooks_and_the_gate(project, model):
    project.write(project.state / "commands/mark.sh", 'touch "$1"')
    assert project.bosun("run", "/mark a").code == 3
    assert project.bosun("run", "--permission-mode", "auto", "/mark 'b c'").code == 0
    project.configure(hooks={"PreToolUse": hook("exit 2", "Bash")})
    assert project.bosun("run", "--permission-mode", "auto", "/mark d").code == 3
    assert sorted(one.name for one in project.root.iterdir()) == ["README.md", "b c"] and not model.requests
