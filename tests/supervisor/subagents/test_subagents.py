import json
import os
import threading

import psutil
import pytest

from bosun.protocol.events import Activity, Excerpt, HelperEnded, Question, Relayed, TurnEnded, Verify
from bosun.protocol.interaction import Table
from bosun.protocol.requests import Answer, Prompt
from support.model import TOKENS_IN, calls, delegates, refuses, runs, says, writes
from support.processes import workers
from support.project import KEY
from support.waiting import until


class Overlap:
    """A reply that waits until so many requests are open, and notes the most that ever were."""

    def __init__(self, count):
        self.most, self._open, self._barrier = 0, [], threading.Barrier(count, timeout=60)

    def __call__(self, seen):
        self._open.append(seen)
        self.most = max(self.most, len(self._open))
        self._barrier.wait()
        self._open.remove(seen)
        return says(f"Found: {seen.task[-6:]}")


def test_helpers_run_up_to_the_limit_at_once_and_are_paid_for_by_the_session(project, model):
    project.configure(max_parallel_helpers=4)  # One more than any default.
    model.script_for("look-", overlap := Overlap(4))
    run = project.task(delegates(*(f"look-{n}" for n in range(4)), role="researcher"))
    assert model.results == [f"Found: look-{n}" for n in range(4)] and overlap.most == 4
    assert run.code == 0 and run.result["tokens_in"] == 6 * TOKENS_IN and run.result["turns"] == 2
    names = {f"researcher-{n}" for n in range(1, 5)}
    assert {event["name"] for event in run.events("subagent_result")} == names
    assert {event.get("agent") for event in run.events("assistant")} == {*names, None}
    assert {path.parent.name for path in project.journal.parent.glob("helpers/*/journal.jsonl")} == names


@pytest.mark.parametrize(("slots", "read_only", "most"), [(None, True, 1), (2, True, 2), (2, False, 1)])
def test_a_local_servers_slots_are_the_limit_and_writers_take_turns(project, model, slots, read_only, most):
    model.slots = slots
    model.script_for("look-", overlap := Overlap(most))
    run = project.task(delegates(*(f"look-{n}" for n in range(2 * most)), read_only=read_only))
    at_work = peak = 0
    for event in run.events("tool_call", "assistant", "subagent_result"):
        at_work += ("agent" in event) - (event["type"] == "subagent_result")
        peak = max(peak, at_work)
    assert run.code == 0 and overlap.most == most and 1 <= peak <= most


def test_a_helpers_changes_are_checked_and_undone_with_the_turn(project, model, front_end):
    model.script_for("make it", runs("echo x > made.txt"), says("Made."))
    model.script(delegates("make it"))
    ui = front_end(attendance="nobody", permission="auto", check_command="test -f made.txt")
    ui.ask()
    assert [one.status for one in ui.seen(Verify)] == ["passed"]
    assert not any(isinstance(one.event, Verify) for one in ui.seen(Relayed))
    assert ui.command("/undo") == "success" and not (project / "made.txt").exists()


def test_depth_is_limited_and_read_only_is_inherited(project, model):
    model.script_for("outer", writes("a", "x") + delegates("inner", isolate=True))
    model.script_for("inner", runs("touch b") + delegates("deeper"))
    run = project.task(delegates("outer", read_only=True))
    inner = model.asked("inner")[-1]
    assert "task" in model.asked("outer")[0].tools and "task" not in inner.tools and not model.asked("deeper")
    assert "This subagent is read-only" in inner.results[0] and "do not have task" in inner.results[1]
    assert not (project / "a").exists() and not (project / "b").exists()
    assert run.code == 0 and run.result["tokens_in"] == 6 * TOKENS_IN


def test_what_a_helper_is_refused_blocks_the_run_and_a_rule_can_name_a_role(project, model):
    project.configure(permissions={"deny": ["Task(Explore)"]})
    model.script_for("write", writes("a", "x"))
    run = project.task(delegates("write") + calls("Task", prompt="look", subagent_type="Explore"), mode="ask")
    assert run.code == 3 and [denial["name"] for denial in run.result["denials"]] == ["write_file", "task"]
    assert not (project / "a").exists() and not model.asked("look")


def test_the_budget_stops_helpers_too(project, model):
    model.script_for("spend", *(runs(f"echo {n}") for n in range(9)))
    run = project.task(delegates("spend"), flags=["--token-budget", "1500"])
    assert run.code == 5 and len(model.requests) == 3
    assert "echo 0" in run.events("subagent_result")[0]["summary"]


def test_a_helper_that_is_killed_or_fails_reports_what_it_did_and_the_others_go_on(
    project, model, front_end, escapists, bubblewrap
):
    project.commit()
    project.configure(max_parallel_helpers=3, shell_env_passthrough=["CUSTOM_API_KEY"])
    hold = threading.Event()
    model.script_for("doomed", writes("half.txt", "x"), runs(escapists.command))
    model.script_for("refused", refuses(400, "No such thing"))
    model.script_for("steady", says("All well.", hold=hold))
    model.script(delegates("doomed", "refused", "steady", isolate=True))
    ui = front_end(permission="auto")
    ui.send(Prompt("do the task"))
    escapists.wait_until_started(ui.process.pid)
    ui.command("/ps")
    rows = ui.seen(Table)[-1].rows
    [pid] = [int(row[0]) for row in rows if row[1:4] == ("· agent loop", "engineer-1", "bubblewrap")]
    loop = psutil.Process(pid)
    assert loop in workers(ui.process.pid, "subagent") and KEY not in str(loop.environ())
    assert os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net")
    assert all(
        os.statvfs(f"/proc/{pid}/root{path}").f_flag & os.ST_RDONLY for path in ("/", "/tmp", project.root)
    )
    assert sum("sleep" in row[1] and row[2] == "engineer-1" for row in rows) >= escapists.COUNT

    assert ui.command("/ps kill 1") == "misused" and ui.command(f"/ps kill {pid}") == "success"
    escapists.wait_until_gone()
    hold.set()
    assert ui.next(TurnEnded).outcome == "failed"  # The model went on as if they had finished.
    killed, failed, steady = model.results
    assert "Its process died" in killed and "\n- Write half.txt\n- Run " in killed
    assert project.git("show", f"{project.branches[0]}:half.txt") == "x" and project.branches[0] in killed
    assert "No such thing" in failed and steady.startswith("All well.")


def test_approvals_form_one_queue_and_say_who_asks(project, model, front_end):
    project.commit()
    project.configure(max_parallel_helpers=3)
    model.script_for("edit-", writes("a.txt", "x"))
    model.script(delegates("edit-1", "edit-2", "edit-3", isolate=True))
    ui = front_end()
    ui.send(Prompt("do the task"))

    def asking():
        return [one for one in ui.seen(Relayed) if one.event == Activity("needs approval")]

    while len(asking()) < 3 or not ui.seen(Question):
        ui.next((Relayed, Question))
    [first] = ui.seen(Question)
    assert first.title == f"Allow this write for {first.agent}?" and first.diffs[0].path == "a.txt"
    ui.send(Answer(first.id, "d", "not you"))
    second = ui.next(Question)
    ui.send(Answer(second.id, "s"))  # It answers the third too.
    assert isinstance(ui.next((Question, TurnEnded)), TurnEnded) and second.agent != first.agent
    assert {one.name for one in ui.seen(HelperEnded) if not one.branch} == {first.agent}


def test_one_helper_can_be_read_stopped_and_tightened_while_it_works(project, model, front_end):
    hold = threading.Event()
    model.script_for("first", runs("echo seen"), says("never", hold=threading.Event()))
    model.script_for("second", says("", calls=writes("late", "x").calls, hold=hold))
    model.script(delegates("first", "second"))
    ui = front_end(permission="auto")
    ui.send(Prompt("do the task"))
    until(lambda: len(model.asked("first")) == 2)
    ui.command("/helpers engineer-1")
    assert "seen" in [getattr(event, "content", "") for event in ui.seen(Excerpt)[0].events]
    ui.command("/helpers", "stop engineer-1")
    until(lambda: model.asked("second"))
    ui.command("/permissions readonly")
    hold.set()
    ui.next(TurnEnded)
    assert "It was stopped" in model.results[0] and not (project / "late").exists()


def test_agent_files_give_roles_and_a_projects_need_trust(project, model):
    scout = "\ufeff---\nname: Scout\ndescription: Use when: lost\ntools: Read, Grep\nmodel: small\n---\nHush."
    project.write(project.home / ".claude/agents/a.md", scout.replace("\n", "\r\n"))
    project.write(project.state / "agents/broken.md", "---\nname: x\n")
    project.write(".bosun/settings.json", json.dumps({"max_retries": 1}))
    earlier_digest = project.bosun("trust", "--print").out.split()[-2:]
    project.write(".claude/agents/local.md", "Be local.")
    model.script_for("look", runs("touch a"))
    run = project.task(delegates("look", role="scout") + delegates("x", role="local"), flags=earlier_digest)
    request = model.asked("look")[-1]
    assert request.json["model"] == "small" and "Hush." in request.text
    assert sorted(request.tools) == ["grep_files", "read_file"]
    assert "do not have run_command" in request.results[0]
    assert "Roles: engineer, researcher, scout." in model.results[1]
    assert "scout: Use when: lost" in model.requests[0].text
    notices = " ".join(event["message"] for event in run.events("notice"))
    assert "not trusted: agent local." in notices and "broken.md, which has no line of ---" in notices
    assert b'"model":"small"' in project.journal.read_bytes()

    trusting = project.bosun("trust", "--print").out.split()[-2:]
    assert ".claude/agents/local.md" in project.bosun("run", *trusting, "/agents").out
