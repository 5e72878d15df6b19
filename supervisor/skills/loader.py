"""Reading skills, rules and commands from their files."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from msgspec.structs import replace

from ...protocol.text import headline, listed, valid_text
from ..settings.frontmatter import FrontmatterError, flag_of, names_in, prose_of, split
from ..settings.sources import SKILL_FILE, Source
from ..settings.validation import Unused
from .types import NO_SUCH_FIELD, CustomCommand, SkillOrRule

T = TypeVar("T")

_NO_DESCRIPTION = "(no description)"
_MAX_DESCRIPTION_CHARS = 1024
_MAX_RULE_CHARS = 32 * 2**10  # Like an instruction file, it goes with every request.
_IN_THE_CONVERSATION = (
    "A skill or a command runs in the conversation, with its model. An agent file has its own."
)
_UNSUPPORTED = {
    **dict.fromkeys(("model", "effort", "context", "subtask", "background"), _IN_THE_CONVERSATION),
    "paths": "A skill is offered everywhere. A rule can wait for paths.",
    "shell": "Its commands run in bash.",
}
_NOT_FOR_COMMANDS = {"hooks": NO_SUCH_FIELD, "agent": _IN_THE_CONVERSATION}


def skills_in(
    sources: list[Source], bundled: Iterable[SkillOrRule], may_override: bool, warnings: list[str]
) -> dict[str, SkillOrRule]:
    """A folder beats a flat file. A project's skill does not take the place of one of the user's."""
    skills = {skill.name: skill for skill in bundled}
    ranked = sorted(
        sources,
        key=lambda one: (one.is_projects, not one.source_dir.is_other_agents, one.path.name == SKILL_FILE),
    )
    found = [(source, _fitted(one, warnings)) for source, one in _parsed(ranked, _skill, warnings)]
    skill_names = {*skills, *(skill.name for _, skill in found if skill.kind == "skill")}
    found = [
        (
            source,
            replace(one, name=f"rule:{one.name}") if one.kind == "rule" and one.name in skill_names else one,
        )
        for source, one in found
    ]
    skills |= {skill.name: skill for source, skill in found if not source.is_projects}
    taken, renamed = set(skills), list[str]()
    for skill in (skill for source, skill in found if source.is_projects):
        if skill.name in taken and not (may_override and skill.kind == "skill"):
            skill = replace(skill, name=f"project:{skill.name}")
            if skill.kind == "skill":
                renamed.append(f"/{skill.name}")
        skills[skill.name] = skill
    if renamed:
        warnings.append(f"You have skills of the same names, so this project's are {listed(renamed, 10)}.")
    if bare := [str(skill.path) for skill in skills.values() if skill.description == _NO_DESCRIPTION]:
        warnings.append(
            f"The model cannot tell when to use a skill without a description: {listed(bare, 5)}."
        )
    return skills


def commands_in(sources: list[Source], warnings: list[str]) -> dict[str, CustomCommand]:
    """One in a subfolder is `folder:name`, and also `name` unless that is taken."""
    commands = {command.name: command for _, command in _parsed(sources, _command, warnings)}
    short = {name.rpartition(":")[2]: command for name, command in commands.items()}
    return short | commands


def _parsed(
    sources: list[Source], parse: Callable[[Source], T], warnings: list[str]
) -> Iterator[tuple[Source, T]]:
    for source in sources:
        try:
            yield source, parse(source)
        except FrontmatterError as error:
            warnings.append(f"Skipped {source.path}, which {error}.")


def _skill(source: Source) -> SkillOrRule:
    fields, body = split(source.content)
    is_folder, is_rule = source.path.name == SKILL_FILE, source.source_dir.kind == "rule"
    description = prose_of(fields, "description") or ("" if is_folder else _first_prose_line(body))
    description = f"{description} {prose_of(fields, 'when_to_use')}".strip()

    def names(*keys: str) -> tuple[str, ...]:
        return tuple(valid_text(name) for key in keys for name in names_in(fields, key) or ())

    is_claudes, plugin = source.source_dir.is_claudes, source.source_dir.plugin
    written = name = prose_of(fields, "name") or (_nested_name(source) if is_rule else source.name)
    if plugin:
        name = f"{plugin}:{written.removeprefix(f'{plugin}:')}"
    elif is_claudes and is_folder and re.search(r"\w", source.name):
        name = source.name
    usage = headline(prose_of(fields, "argument-hint"), 40)
    return SkillOrRule(
        kind="rule" if is_rule else "skill",
        name=_name(name),
        description=headline(description, _MAX_DESCRIPTION_CHARS) or ("" if is_rule else _NO_DESCRIPTION),
        body=body,
        path=source.path,
        origin=source.source_dir.origin,
        tools=tuple(name.partition("(")[0] for name in names("tools", "allowed-tools")),
        # In Claude Code's skills, `agent` says who runs a forked one.
        agents=names("agents", *(["agent"] if "context" not in fields else [])),
        paths=names("paths", "globs") if is_rule else (),
        project=source.project,
        is_listed=not flag_of(fields, "disable-model-invocation"),
        is_command=flag_of(fields, "user-invocable", default=True),
        other_name=_name(written),
        usage=usage,
        argument_names=_argument_names(fields),
        takes_positions=is_claudes or bool(usage or _argument_names(fields)),
        layer=source.layer,
        unused=() if is_rule else _unused(source, fields, _UNSUPPORTED),
    )


def _argument_names(fields: dict[str, Any]) -> tuple[str, ...]:
    """Some describe each argument in a mapping."""
    written = fields.get("arguments", "")
    items = written.replace(",", " ").split() if isinstance(written, str) else written
    return tuple(str(item.get("name", "") if isinstance(item, dict) else item) for item in items)


def _unused(source: Source, fields: dict[str, Any], reasons: dict[str, str]) -> tuple[Unused, ...]:
    keys = (key for key in reasons if fields.get(key, "") not in ("", "inherit", "bash", "false"))
    return tuple(Unused(str(source.path), key, reasons[key]) for key in keys)


def _fitted(skill: SkillOrRule, warnings: list[str]) -> SkillOrRule:
    if skill.kind != "rule" or len(skill.body) <= _MAX_RULE_CHARS:
        return skill
    warnings.append(f"Only the first {_MAX_RULE_CHARS:,} characters of {skill.path} are sent. Split it.")
    marker = valid_text(f"\n[Cut here. The rest is in {skill.path}.]")
    return replace(skill, body=skill.body[:_MAX_RULE_CHARS] + marker)


def _command(source: Source) -> CustomCommand:
    name = _name(f"{source.source_dir.plugin}:{source.key or _nested_name(source)}")
    if source.path.suffix != ".md" and not source.key:
        digest = hashlib.sha256(source.content).hexdigest() if source.is_projects else None
        return CustomCommand(name, valid_text(f"Run {source.path.name}"), "", "", source.path, digest)
    fields, body = split(source.content)
    if not body:
        raise FrontmatterError("has no prompt below its frontmatter")
    description = headline(prose_of(fields, "description") or _first_prose_line(body), 200)
    return CustomCommand(
        name,
        description,
        headline(prose_of(fields, "argument-hint"), 40),
        body,
        source.path,
        argument_names=_argument_names(fields),
        takes_keywords=source.source_dir.origin == "codex",
        layer=source.layer,
        unused=_unused(source, fields, _UNSUPPORTED | _NOT_FOR_COMMANDS),
    )


def _nested_name(source: Source) -> str:
    return ":".join(source.path.relative_to(source.source_dir.folder).with_suffix("").parts)


def _name(written: str) -> str:
    """It has to work after a slash."""
    if not (name := "-".join(re.findall(r"[\w:.-]+", written)).strip(":.-")[:80]):
        raise FrontmatterError("needs a name with a letter or a digit in it")
    return name


def _first_prose_line(body: str) -> str:
    lines = [line.strip() for line in body[:4000].splitlines() if line.strip()]
    prose = (line for line in lines if not line.startswith(("#", "<!--", "```", "---")))
    return next(prose, "".join(lines[:1]).lstrip("# "))
