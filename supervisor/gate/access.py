"""What a call that the gate has passed gets of the sandbox: no more than it needs."""

from ..processes.sandbox.profile import Access
from .files import control_folder
from .verdicts import Facts, Policy


def access_for(facts: Facts, policy: Policy) -> Access:
    """Sensitive paths always ask, so those of a call that goes ahead have been approved."""
    effects, script = facts.effects, facts.script
    reads = tuple(path for part in script.parts for path in part.named) if script else effects.reads
    is_sensitive = policy.credentials.is_sensitive
    approved_reads = tuple(filter(is_sensitive, reads))
    # Reading shares the file worker that writes, which saves a process, unless it may need another /tmp.
    is_in_tmp = any(path.is_relative_to("/tmp") and not policy.workspace.holds(path) for path in reads)
    shares_a_worker = not script and policy.mode != "readonly" and not is_in_tmp
    return Access(
        writes=shares_a_worker or not facts.only_reads,
        writes_git=bool(script and script.is_plain_git and not effects.handles_secrets),
        reads=reads,
        approved_reads=approved_reads,
        approved_writes=tuple(
            path
            for path in effects.changed_paths
            if is_sensitive(path) or control_folder(path, policy.workspace)
        ),
        masked=tuple(path for path in facts.swept if facts.only_reads and path not in approved_reads),
    )
