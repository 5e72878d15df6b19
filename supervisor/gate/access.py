"""What a call that the gate has passed gets of the sandbox: no more than it needs."""

from pathlib import Path

from ..errors import ToolError
from ..git import find_repository
from ..processes.sandbox.profile import Access
from .files import control_folder
from .shell.script import Part, Script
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
        writes_git=bool(script and _is_plain_git(script) and not effects.handles_secrets),
        reads=reads,
        approved_reads=approved_reads,
        approved_writes=tuple(
            path
            for path in effects.changed_paths
            if is_sensitive(path) or control_folder(path, policy.workspace)
        ),
        masked=tuple(path for path in facts.swept if facts.only_reads and path not in approved_reads),
    )


def check_git_is_alone(facts: Facts, policy: Policy) -> None:
    """Otherwise it would fail half-way, after the parts before it had run."""
    script = facts.script
    if not script or not policy.confinement.can_mask or _is_plain_git(script):
        return
    for part in script.parts:
        if part.git and part.git.access == "writes" and _is_in_guarded_repository(part, policy):
            raise ToolError(
                "Nothing was run. In the sandbox, "
                ".git is writable only to a command made of git and programs "
                f"that only read. Run `{part.text[:200]}` on its own, and the rest in another call."
            )


def _is_plain_git(script: Script) -> bool:
    changing = [part for part in script.parts if part.not_a_read]
    is_all_git = all(part.git and part.git.access == "writes" for part in changing)
    return bool(changing) and is_all_git and not script.unparsed


def _is_in_guarded_repository(part: Part, policy: Policy) -> bool:
    def store(folder: Path) -> Path | None:
        return repository.common_dir if (repository := find_repository(folder)) else None

    its = store(part.git.folder) if part.git and part.git.folder and part.git.folder.is_dir() else None
    return its is not None and any(
        its.is_relative_to(ours) for ours in filter(None, map(store, policy.workspace.folders))
    )
