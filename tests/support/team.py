"""Scripted members of a team. Each answers from what its request holds, so any may be killed at any time."""

import re

from .model import Turn, calls, says


def recipe(project, *members, slug="crew", **fields):
    lines = [f"{key}: {value}" for key, value in fields.items()]
    lines += [
        "members:",
        *(f"  - {one if '{' in one else f'{{name: {one}, role: engineer}}'}" for one in members),
    ]
    return project.write(project.state / f"teams/{slug}.md", "\n".join(["---", *lines, "---", "the-brief"]))


def name_of(seen):
    found = re.search(r"You are ([\w-]+), in the team", seen.messages[0]["content"])
    return found[1] if found else "conversation"


def requests_of(model, name):
    return [seen for seen in model.requests if name_of(seen) == name]


def cast(model, others=None, **parts):
    """A part is a function of the request, or a list of turns after which the member is idle."""

    def answer(seen):
        part = parts.get(name_of(seen), others or [])
        turn = part if callable(part) else part.pop(0) if part else says("Idle.")
        return turn(seen) if callable(turn) else turn

    model.otherwise = answer


def starts(*titles, **task):
    return sum(
        (calls("team_create_task", title=one, **task) for one in titles), calls("team_start", recipe="crew")
    )


def claims(number):
    return calls("team_claim_task", id=number)


def completes(number, summary="did it"):
    return calls("team_complete_task", id=number, summary=summary)


def writes_to(name, text="hello"):
    return calls("team_send_message", to=name, text=text)


def diligent(work=lambda number: Turn()):
    """Takes open tasks until there are none."""

    def answer(seen):
        last = next(one for one in reversed(seen.messages) if one["role"] != "user")
        text = last["content"] if last["role"] == "tool" else ""
        if found := re.match(r"#(\d+) is yours", text):
            return work(int(found[1])) + completes(int(found[1]))
        if not text.startswith("Members:"):
            return calls("team_status")
        free = re.findall(rf"#(\d+) \[claimed by {name_of(seen)}\]", text) or re.findall(
            r"#(\d+) \[open\]", text
        )
        return claims(int(free[0])) if free else says("Idle.")

    return answer
