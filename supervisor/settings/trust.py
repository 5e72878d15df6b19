"""Whether a project's settings are trusted: by an earlier answer, by a digest, or by asking now."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from ...protocol.events import Option, Question
from ...protocol.requests import Open
from ...protocol.text import listed, valid_text
from ..asking import Ask
from ..errors import UsageError, did_you_mean
from .checking import parse_object, read_small_file
from .project import Project, Trust, digest_of
from .reach import NAMED_KEYS
from .saving import editing

_STORE = "trust.json"


async def settle_trust(
    project: Project, home: Path, request: Open, env: Mapping[str, str], ask: Ask | None, warnings: list[str]
) -> Trust | None:
    trust = _trust_by_digest(project, request, env) or standing_trust(project, home)
    is_open = project.needs_trust and not project.is_covered_by(trust)
    if is_open and ask:
        trust = await ask_for_trust(project, home, ask, otherwise=trust)
        if project.sources and not project.is_covered_by(trust):
            warnings.append(f"Off until you run `bosun trust` here: {listed(project.refused(trust), 12)}.")
    if not ask and (refused := project.refused(trust)):
        warnings.append(
            f"Ignored project settings that are not trusted: {listed(refused, 12)}.{_changes(project, home)} "
            "Run `bosun trust` here, or pass the flags that `bosun trust --print` gives."
        )
    return trust


def standing_trust(project: Project, home: Path) -> Trust | None:
    stored = _stored(project, home) if project.needs_trust else None
    return stored if stored and stored.files in (project.files, project.settings_files) else None


async def ask_for_trust(
    project: Project, home: Path, ask: Ask, otherwise: Trust | None = None
) -> Trust | None:
    named = project.named_keys
    has_others = project.sources or any(wish.key not in named for wish in project.wishes)
    options = [
        Option("y", "trust all of this"),
        *([Option("e", f"all except {' and '.join(named)}")] if named and has_others else []),
        Option("n", "only what was trusted before" if otherwise else "none of it"),
    ]
    title = valid_text(f"Trust the settings in {project.folder}?{_changes(project, home)}")
    answer = await ask(Question("confirm", title, tuple(options), project.report(), default="n"))
    if answer.key not in ("y", "e"):
        return otherwise
    trust = Trust(project.files, named if answer.key == "y" else ())
    with editing(home / _STORE) as stored:
        stored[str(project.folder)] = msgspec.to_builtins(trust)
    return trust


def withdraw_trust(project: Project, home: Path) -> bool:
    with editing(home / _STORE) as stored:
        return stored.pop(str(project.folder), None) is not None


def flags_that_trust(project: Project) -> str:
    named = f" --trust-project-allow {','.join(project.named_keys)}" if project.named_keys else ""
    return f"--trust-project {project.digest}{named}"


def _trust_by_digest(project: Project, request: Open, env: Mapping[str, str]) -> Trust | None:
    digest = request.trust_digest or env.get("BOSUN_TRUST_PROJECT")
    written = ",".join(request.trust_keys) or env.get("BOSUN_TRUST_PROJECT_ALLOW", "")
    keys = tuple(written.replace(",", " ").split())
    for key in keys:
        if key not in NAMED_KEYS:
            hint = did_you_mean(key, NAMED_KEYS)
            raise UsageError(f"--trust-project-allow takes {' and '.join(NAMED_KEYS)}, not {key!r}.{hint}")
    if not digest:
        if keys:
            raise UsageError("--trust-project-allow needs --trust-project. `bosun trust --print` gives both.")
        return None
    if digest.strip() == digest_of(project.settings_files):
        return Trust(project.settings_files, keys)
    if digest.strip() != project.digest:
        raise UsageError(
            "The digest given to --trust-project is not that of "
            f"{listed(list(project.files), 12) or 'an empty project'} "
            f"in {project.folder}: something has changed. Review it with `bosun trust --print`."
        )
    return Trust(project.files, keys)


def _stored(project: Project, home: Path) -> Trust | None:
    path = home / _STORE
    try:
        return msgspec.convert(
            parse_object(read_small_file(path), path).get(str(project.folder)), Trust | None
        )
    except msgspec.ValidationError:
        return None  # The person is asked again, and the entry is written anew.


def _changes(project: Project, home: Path) -> str:
    if not (stored := _stored(project, home)):
        return ""
    names = sorted({name for name, _ in stored.files.items() ^ project.files.items()})
    return f" Changed since you trusted it: {listed(names, 12)}." if names else ""
