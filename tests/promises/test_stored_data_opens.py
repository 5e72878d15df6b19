"""What an earlier release stored still opens: a session and its team, checkpoints, keys, secrets and trust.

A fixture is what that release's own command left, byte for byte, and is never made again. For another
release, install it, and run it against `support.model` with a home and a project under /var/tmp/fixture:

1. Pipe made-up values to `bosun login`, `bosun login --provider anthropic` and `bosun secrets set`.
2. Answer `bosun trust` on a terminal, in a project that has an allow rule and a team recipe.
3. `bosun run` a turn that edits a file, and runs a command that removes one and adds a directory.
4. `bosun continue` with a team, and pause it with a task done, a task claimed and a message unread.
5. Copy ~/.bosun, without tmp/ and caches/, to state/, and the project to project/. In manifest.json, give
   both paths, the model's address, and every directory and file with its mode, which git does not keep.
"""

import hashlib
import json
import os
from pathlib import Path

import msgpack
import pytest

from support.model import calls, runs, says
from support.team import cast, claims, completes, requests_of, writes_to

FIXTURE = Path(__file__).parents[1] / "fixtures/release_4581531"
MANIFEST = json.loads((FIXTURE / "manifest.json").read_text())
SESSION = "20261229-134130-03fc44"


def project_id(path):
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


@pytest.fixture(autouse=True)
def stored(project, model):
    """The fixture, as if it had been made in this test's project and against its model."""
    del project.env["CUSTOM_API_KEY"]
    places = {"project": project.root, "state": project.state, "server": model.root}
    store = project.state / "checkpoints" / project_id(project.root)

    def relocated(data):
        for name, place in places.items():
            data = data.replace(MANIFEST[name].encode(), os.fsencode(place))
        return data

    for name, mode in MANIFEST["modes"].items():
        top, _, rest = name.replace(project_id(MANIFEST["project"]), store.name).partition("/")
        path = places[top] / rest
        if name.endswith("/"):
            path.mkdir(exist_ok=True)
        else:
            data = (FIXTURE / name).read_bytes()
            path.write_bytes(data if store in path.parents else relocated(data))
        path.chmod(int(mode, 8))
    relocate_checkpoints(store, relocated)


def relocate_checkpoints(store, relocated):
    """Paths are in msgpack, which has their lengths, and a list of changes is named by its digest."""

    def walk(value):
        if isinstance(value, dict):
            return {key: walk(one) for key, one in value.items()}
        if isinstance(value, list):
            return [walk(one) for one in value]
        return relocated(value) if isinstance(value, bytes) else value

    def object_at(digest):
        return store / "objects" / digest.hex()[:2] / digest.hex()[2:]

    for path in store.glob("records/*"):
        record = walk(msgpack.unpackb(path.read_bytes()))
        changes = msgpack.packb(walk(msgpack.unpackb(object_at(record["changes"]).read_bytes())))
        digest = hashlib.sha256(changes).digest()
        object_at(digest).parent.mkdir(exist_ok=True)
        object_at(digest).write_bytes(changes)
        path.write_bytes(msgpack.packb(record | {"changes": digest}))


def journal_of(directory):
    path = FIXTURE / "state/sessions" / SESSION / directory / "journal.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_has_history(request, directory):
    entries = journal_of(directory)
    replies = [message for message in request.messages if message["role"] == "assistant"]
    assert len(replies) == sum(entry["type"] == "assistant" for entry in entries)
    results = [entry["content"] for entry in entries if entry["type"] == "tool_result"]
    assert results and request.results == results


def test_the_session_is_listed_and_resumes_with_its_history_and_team(project, model):
    [session] = project.bosun("sessions", "--json").events("session")
    assert (session["session_id"], session["title"]) == (SESSION, "change the greeting")

    [team] = project.bosun("team", "list", "--json").events("team_state")
    assert [(one["name"], one["role"]) for one in team["members"]] == [
        ("ann", "engineer"),
        ("bob", "researcher"),
    ]
    assert [(one["title"], one["state"]) for one in team["tasks"]] == [
        ("Write the log", "done"),
        ("Sign the log", "claimed"),
    ]

    def signs(seen):
        is_due = "Sign it now." in seen.text and "Signed." not in seen.text
        return claims(2) + completes(2, "Signed.") if is_due else says("Idle.")

    def finishes(seen):
        is_due = "Signed." in seen.text and "Kept." not in seen.text
        return calls("team_finish", summary="Kept.") if is_due else says("Waiting.")

    model.script(calls("team_resume"))
    cast(model, bob=[writes_to("ann", "Sign it now.")], ann=signs, conversation=finishes)
    run = project.bosun("continue", "--json", "/team resume")
    assert (run.code, run.result["session_id"]) == (0, SESSION) and "damaged" not in run.out
    conversation, ann, bob = (requests_of(model, name) for name in ("conversation", "ann", "bob"))
    assert_has_history(conversation[0], ".")
    for words in ("change the greeting", "The greeting is changed.", "have the crew keep a log"):
        assert words in conversation[0].text
    assert_has_history(ann[0], "helpers/ann")
    assert "Keep the log." in ann[0].text and "Read the log." in bob[0].text
    milestones = [one["text"] for one in run.events("team")]
    assert "[ann] task #2 done: Sign the log" in milestones and "team finished: Kept." in milestones


def test_its_turns_are_undone_one_by_one(project):
    assert project.bosun("undo").code == 0
    assert not (project / "log.txt").exists() and (project / "README.md").read_text() == "Ahoy.\n"
    assert project.bosun("undo").code == 0
    assert (project / "README.md").read_text() == "Hello.\n" and not (project / "notes").exists()
    tool = project / "tool.sh"
    assert (tool.read_text(), tool.stat().st_mode & 0o777) == ("#!/bin/sh\necho tool\n", 0o755)


@pytest.mark.parametrize(("provider", "path"), [("custom", "/v1"), ("anthropic", "")])
def test_a_saved_key_is_sent(project, model, provider, path):
    flags = ("--provider", provider, "--base-url", model.root + path, "--model", "test-model")
    assert project.task(flags=flags).code == 0
    assert model.requests[-1].key == f"made-up-{provider}-key-0123456789"


def test_the_secret_reaches_a_command_and_not_the_model(project, model):
    assert project.bosun("secrets", "allow").code == 0
    run = project.task(calls("run_with_secrets", command="echo $DB_PASSWORD | tee got", use=["DB_PASSWORD"]))
    assert run.code == 0 and (project / "got").read_text() == "made-up-password\n"
    assert "made-up-password" not in model.requests[-1].text


def test_the_project_is_trusted_until_its_settings_change(project):
    assert project.task(runs("touch trusted"), mode="ask").code == 0 and (project / "trusted").exists()
    settings = project / ".bosun/settings.json"
    settings.write_text(settings.read_text() + "\n")
    run = project.task(runs("touch trusted-too"), mode="ask")
    assert run.code == 3 and "Changed since you trusted it" in run.out
