"""Failures that a pipe has hidden: bash gives a pipeline the exit code of its last stage alone."""

import os
import re
import signal
from collections.abc import Iterator, Sequence

import msgspec

from ...protocol.jobs import PipelineEnd
from ...protocol.text import headline
from . import nodes
from .limits import MAX_CHARACTERS, Budget, UnreadableError
from .syntax import parse

_SEARCHES = frozenset({"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "pgrep"})
_COMPARISONS = frozenset({"diff", "cmp"})
_BROKEN_PIPE = 128 + signal.SIGPIPE
# How Python and xargs exit when their reader has gone.
_CUT_OFF = (120, 125)
# bash prints these anew, in a form of its own.
_REWRITTEN = re.compile(r"\d*[<>]|&>|\$[('\"]|`")
_COMPARED_CHARS = 60


class FailedStage(msgspec.Struct, frozen=True):
    command: str
    code: int
    may_be_cut_off: bool  # A later stage stops reading early, which some programs take for an error.

    def __str__(self) -> str:
        doubt = " It may only have been cut off: run it without the pipe to know." * self.may_be_cut_off
        return f"`{headline(self.command)}` failed with exit code {self.code}, which the pipe hides.{doubt}"


def failed_stages(command: str, ends: Sequence[PipelineEnd]) -> list[FailedStage]:
    """Only of pipelines whose own exit code does not show it."""
    pipelines = [node for node in _nodes(_parsed(command)) if isinstance(node, nodes.Pipeline)]
    return [
        failure
        for end in ends
        for pipeline in [one for one in pipelines if _is_the_one(one, end)][:1]
        for failure in _failures(pipeline.stages, end.codes)
    ]


def found_nothing(command: str, code: int) -> bool:
    """Whether that is all the command's exit code says. `grep -q` is a test, whose answer is its code."""
    statement = _parsed(command) if code == 1 else None
    while isinstance(statement, nodes.Block) and len(statement.statements) == 1:
        statement = statement.statements[0]
    words = _words(statement.stages[-1] if isinstance(statement, nodes.Pipeline) else statement)
    return _is_a_search(words) and not _has_option(words, "q", "--quiet")


def _parsed(command: str) -> nodes.Statement:
    try:
        return parse(command[:MAX_CHARACTERS], Budget())[0]
    except (UnreadableError, RecursionError):
        return nodes.Block()


def _nodes(root: object) -> Iterator[object]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, msgspec.Struct):
            waiting += msgspec.structs.astuple(node)
        elif isinstance(node, list | tuple):
            waiting += node


def _is_the_one(pipeline: nodes.Pipeline, end: PipelineEnd) -> bool:
    """bash names only simple commands, and repeats a report while it starts the next pipeline."""
    simple = [_key(_text(stage)) for stage in pipeline.stages if isinstance(stage, nodes.Command)]
    printed = [_key(one) for one in end.commands[max(len(end.commands) - len(simple), 0) :]]
    return (
        len(pipeline.stages) == len(end.codes)
        and len(simple) == len(printed)
        and all(ours.startswith(theirs) for ours, theirs in zip(simple, printed, strict=True))
    )


def _key(command: str) -> str:
    return "".join(_REWRITTEN.split(command)[0].replace("\\", "").split())[:_COMPARED_CHARS]


def _failures(stages: Sequence[nodes.Statement], codes: Sequence[int]) -> Iterator[FailedStage]:
    if not _is_harmless(stages[-1], codes[-1]):
        return
    for index, (stage, code) in enumerate(zip(stages, codes, strict=True)):
        may_be_cut_off = any(_stops_reading(_words(later)) for later in stages[index + 1 :])
        if not _is_harmless(stage, code) and not (may_be_cut_off and code in _CUT_OFF):
            yield FailedStage(_text(_last_command(stage)), code, may_be_cut_off)


def _is_harmless(stage: nodes.Statement, code: int) -> bool:
    words = _words(_last_command(stage))
    if words[:1] == ["xargs"] and code == 123:  # Its program has exited with 1 to 125.
        return not _SEARCHES.isdisjoint(words)
    has_only_answered = _is_a_search(words) or not _COMPARISONS.isdisjoint(words[:1])
    return code in (0, _BROKEN_PIPE) or (code == 1 and has_only_answered)


def _is_a_search(words: list[str]) -> bool:
    return not _SEARCHES.isdisjoint(words[:1]) or (words[:1] == ["git"] and "grep" in words[:4])


def _stops_reading(words: list[str]) -> bool:
    is_brief = _has_option(words, "qm", "--quiet", "--max-count")
    return words[:1] == ["head"] or (_is_a_search(words) and is_brief)


def _has_option(words: list[str], letters: str, *names: str) -> bool:
    return any(re.match(rf"-[a-zA-Z]*[{letters}]", word) or word.startswith(names) for word in words)


def _last_command(stage: nodes.Statement) -> nodes.Statement:
    """A group or a loop has the exit code of the last command that it ran."""
    match stage:
        case (
            nodes.Block(statements=[*_, last])
            | nodes.Pipeline(stages=[*_, last])
            | nodes.Chain(rest=[*_, (_, last)])
        ):
            return _last_command(last)
        case nodes.Subshell() | nodes.Negated() | nodes.Redirected() | nodes.For() | nodes.While():
            return _last_command(stage.body)
        case _:
            return stage


def _words(stage: nodes.Statement | None) -> list[str]:
    """From the program's name on."""
    words = [word.literal or word.source for word in stage.words] if isinstance(stage, nodes.Command) else []
    while words and re.match(r"\w+=|(time|command)$", words[0]):
        del words[0]
    return [*map(os.path.basename, words[:1]), *words[1:]]


def _text(stage: nodes.Statement) -> str:
    return (
        " ".join(word.source for word in stage.words)
        if isinstance(stage, nodes.Command)
        else "a group of commands"
    )
