"""Project trust: by an earlier answer, by a digest, or by asking the user now."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from ...protocol.events import Option, Question
from ...protocol.requests import Open
from ...protocol.text import listed, valid_text
from ..errors import UsageError, did_you_mean
from ..frontend import Ask
from .files import edit_json
from .project import Project, Scope, Trust, Trusted, digest_of
from .project_scope import NAMED_KEYS, CaveatOf
from .validation import parse_object, read_small_file

_STORE = "trust.json"


async def resolve_trust(
    project: Project,
    home: Path,
    request: Open,
    env: Mapping[str, str],
    ask: Ask | None,
    warnings: list[str],
    caveat_of: CaveatOf,
) -> Trusted:
    trusted = _trust_by_digest(project, request, env) or _standing_trust(project, home)
    if ask and (untrusted := project.untrusted(trusted)):
        has_earlier = any(scope.folder in trusted for scope in untrusted.scopes)
        trusted = {**trusted, **await ask_for_trust(untrusted, home, ask, caveat_of, has_earlier=has_earlier)}
        if untrusted.sources and not project.is_covered_by(trusted):
            warnings.append(f"Off until you run `bosun trust` here: {listed(project.refused(trusted), 12)}.")
    if not ask and (refused := project.refused(trusted)):
        warnings.append(
            f"Ignored project settings that are not trusted: {listed(refused, 12)}.{_changes(project, home)} "
            "Run `bosun trust` here, or pass the flags that `bosun trust --print` gives."
        )
    return trusted


async def ask_for_trust(
    project: Project, home: Path, ask: Ask, caveat_of: CaveatOf, *, has_earlier: bool = False
) -> Trusted:
    """One question for all its scopes. Gives what is newly trusted."""
    named, scopes = project.named_keys, [scope for scope in project.scopes if scope.needs_trust]
    has_others = project.sources or any(claim.key not in named for one in scopes for claim in one.privileged)
    options = [
        Option("y", "trust all of this"),
        *([Option("e", f"all except {' and '.join(named)}")] if named and has_others else []),
        Option("n", "only what was trusted before" if has_earlier else "none of it"),
    ]
    title = valid_text(f"Trust the settings in {folders_of(project)}?{_changes(project, home)}")
    answer = await ask(Question("confirm", title, tuple(options), project.report(caveat_of), default="n"))
    if answer.key not in ("y", "e"):
        return {}
    trusted = {one.folder: Trust(one.files, one.named_keys if answer.key == "y" else ()) for one in scopes}
    with edit_json(home / _STORE) as stored:
        stored.update({str(folder): msgspec.to_builtins(trust) for folder, trust in trusted.items()})
    return trusted


def withdraw_trust(project: Project, home: Path) -> bool:
    with edit_json(home / _STORE) as stored:
        earlier = [stored.pop(str(scope.folder), None) for scope in project.scopes]
    return any(earlier)


def folders_of(project: Project) -> str:
    return " and ".join(str(scope.folder) for scope in project.scopes)


def flags_that_trust(project: Project) -> str:
    named = f" --trust-project-allow {','.join(project.named_keys)}" if project.named_keys else ""
    return f"--trust-project {digest_of(project.files)}{named}"


def _standing_trust(project: Project, home: Path) -> Trusted:
    return {
        scope.folder: stored
        for scope in project.scopes
        if scope.needs_trust
        and (stored := _stored(scope, home))
        and stored.files in (scope.files, scope.settings_files, scope.without_additions)
    }


def _trust_by_digest(project: Project, request: Open, env: Mapping[str, str]) -> Trusted:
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
        return {}
    # A digest made at the top also serves in a package that adds nothing that needs trust.
    needy = project.untrusted({}) or Project(project.folder, project.scopes[:1])
    for part in (project, needy):
        if digest.strip() == digest_of(part.files):
            return {scope.folder: Trust(scope.files, keys) for scope in part.scopes}
        if digest.strip() == digest_of(part.gathered(lambda scope: scope.without_additions)):
            return {scope.folder: Trust(scope.without_additions, keys) for scope in part.scopes}
    if digest.strip() == digest_of(needy.gathered(lambda scope: scope.settings_files)):
        return {scope.folder: Trust(scope.settings_files, keys) for scope in needy.scopes}
    raise UsageError(
        "The digest given to --trust-project is not that of "
        f"{listed(list(project.files), 12) or 'an empty project'} "
        f"in {project.top}: something has changed. Review it with `bosun trust --print`."
    )


def _stored(scope: Scope, home: Path) -> Trust | None:
    path = home / _STORE
    try:
        return msgspec.convert(parse_object(read_small_file(path), path).get(str(scope.folder)), Trust | None)
    except msgspec.ValidationError:
        return None  # The user is asked again, and the entry is written anew.


def _changes(project: Project, home: Path) -> str:
    names = {
        scope.path_of(name, project.top)
        for scope in project.scopes
        if (stored := _stored(scope, home))
        for name, _ in stored.files.items() ^ scope.files.items()
    }
    return f" Changed since you trusted it: {listed(sorted(names), 12)}." if names else ""
