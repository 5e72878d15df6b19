"""Asking the person about a call, and acting on the answer."""

from ...protocol.events import Activity, Diff, Notice, Option, Question
from ...protocol.requests import Answer
from ...protocol.text import headline, one_line
from ..agent.state import Session
from ..errors import UserError, describe
from ..hooks.runner import notify
from ..permissions.types import Verdict

REFUSED_BECAUSE = "The user refused this call: "
REMEDY = " To let it run, the user can "
_MAX_GRANT_CHARS = 60


def refusal_when_alone(verdict: Verdict) -> str:
    remedies = dict.fromkeys(finding.remedy for finding in verdict.deciding)
    others = ", and likewise for its other parts" if len(remedies) > 1 else ""
    how = f"{REMEDY}{next(iter(remedies))}{others}." if all(remedies) else ""
    return f"{verdict.reason} It needs approval, and nobody is here to give it.{how}"


async def seek_approval(
    session: Session,
    call_id: str,
    tool: str,
    subject: str,
    verdict: Verdict,
    diffs: tuple[Diff, ...],
    warning: str,
    judged_with: frozenset[str] = frozenset(),
) -> str | None:
    """None if the call may run; otherwise what the model is told.

    Grants that have been given since it was judged, to another helper's question, answer this one too.
    """
    grants, agent = session.gate.grants, session.helper.name if session.helper else ""

    def by_now() -> Answer | None:
        return (
            Answer(0, "y")
            if verdict.grants and set(verdict.grants) <= grants.in_force - judged_with
            else None
        )

    if agent:
        await session.emit(Activity("needs approval"))  # Its question may wait behind others.
    await notify(session, "permission_prompt", f"Allow {tool}? {headline(subject)}")
    answer = await session.asker.ask(
        Question(
            "approval",
            _title(session, tool, subject, verdict),
            _options(verdict.grants, subject),
            verdict.reason + warning,
            call_id=call_id,
            subject=subject,
            diffs=diffs,
            agent=agent,
        ),
        by_now,
    )
    if answer.key not in (("y", "s", "a") if verdict.grants else ("y",)):
        return REFUSED_BECAUSE + answer.text if answer.text else "The user refused this call."
    if answer.key != "y":
        grants.for_session += verdict.grants  # Before any wait, in which the next question would be put.
    if agent:
        await session.emit(Activity(f"{tool} {headline(subject)}"))
    if answer.key == "a":
        try:
            grants.save(verdict.grants)
        except (UserError, OSError) as error:
            await session.emit(
                Notice(f"Allowed for this session only, as it could not be saved. {describe(error)}")
            )
    return None


def _title(session: Session, tool: str, subject: str, verdict: Verdict) -> str:
    helper, where = session.helper, " outside the sandbox" * verdict.leaves_sandbox
    if helper and helper.order.is_teammate:
        return (
            f"[{helper.name}] wants to run{where}: {f'{tool} ' * (tool != 'run_command')}{headline(subject)}"
        )
    return f"Allow {tool}{where}{f' for {helper.name}' if helper else ''}?"


def _options(grants: tuple[str, ...], subject: str) -> tuple[Option, ...]:
    what = ", ".join(_described(grant, subject.strip()) for grant in grants)
    remembering = (Option("s", "this session", what), Option("a", "always in this project", what))
    return (
        Option("y", "yes, once"),
        *(remembering if grants else ()),
        Option("d", "no", "a reason may follow"),
    )


def _described(grant: str, command: str) -> str:
    is_too_long = len(grant) > _MAX_GRANT_CHARS or "\n" in grant
    return one_line(grant.replace(command, "this exact command") if is_too_long else grant)
