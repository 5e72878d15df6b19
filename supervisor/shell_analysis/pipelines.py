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
from .options import parse_options
from .syntax import parse
from .wrappers import WRAPPERS

_SEARCHES = frozenset({"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "pgrep"})
_COMPARISONS = frozenset({"diff", "cmp"})
_TESTS = frozenset({"test", "[", "[[", "((", "which", "type", "read"})
_INFALLIBLE = frozenset({"echo", "printf", "true", ":", "export", "set", "continue", "break"})
_FILTERS = frozenset({"tail", "head", "cat", "tee", "sort", "uniq", "wc", "cut", "tr", "sed"})
# They exit as the command inside does.
_TRANSPARENT = frozenset({"command", "env", "exec", "ionice", "nice", "nohup", "stdbuf", "time", "timeout"})
_COMPLAINT = re.compile(r"(?m)^(?:\S+: (?:line \d+: )?)?(?:cd|find|xargs|e?grep|rg): ")
_XARGS_FAILED = 123  # Its program has exited with 1 to 125.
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
    root = _parsed(command)
    questions = _questions(root)
    return [
        failure
        for end in ends
        if (pipeline := _pipeline_of(end, root)) and id(pipeline) not in questions
        for failure in _failures(pipeline.stages, end.codes)
    ]


def may_break_a_pipe(command: str) -> bool:
    """pipefail would take that for a failure, and leave out what follows an `&&`."""
    root = _parsed(command) if "|" in command else nodes.Block()
    if any(_words(node)[:1] in (["eval"], ["trap"]) for node in _nodes(root)):
        return False  # These can hide a pipeline from the watch, so that only pipefail is safe.
    later_stages = [stage for pipeline in _pipelines(root) for stage in pipeline.stages[1:]]
    return any(_stops_reading(_words(node)) for node in _nodes(later_stages))


def failures_of_a_check(command: str, ends: Sequence[PipelineEnd]) -> list[str]:
    """What pipefail would show, but for SIGPIPE. In a check, a search or a diff is an assertion."""
    root = _parsed(command) if ends else nodes.Block()
    excused = _questions(root) | _waived(root)
    found = [(end.codes, _pipeline_of(end, root)) for end in ends]
    known = {codes for codes, pipeline in found if pipeline}
    failures = (
        FailedStage(_text(pipeline.stages[index]) if pipeline else "a stage", code, may_be_cut_off=False)
        for codes, pipeline in found
        if (id(pipeline) not in excused if pipeline else codes not in known)
        for index, code in enumerate(codes[:-1])
        if code not in (0, _BROKEN_PIPE)
    )
    return list(dict.fromkeys(map(str, failures)))


def found_nothing(command: str, code: int, output: str = "") -> bool:
    """Whether that is all the command's exit code says. `grep -q` is a test, whose answer is its code."""
    if code not in (1, _XARGS_FAILED) or _COMPLAINT.search(output):
        return False
    root = _parsed(command)
    if any(_may_end_the_shell(_words(node)) for node in _nodes(root)):
        return False
    suspects = [words for words in map(_words, _suspects(root, code)) if words[:1] != ["cd"]]
    return bool(suspects) and all(
        _is_an_empty_search(words, code) and not _has_option(words, "q", "--quiet") for words in suspects
    )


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


def _pipelines(root: nodes.Statement) -> list[nodes.Pipeline]:
    """The last comes first."""
    return [node for node in _nodes(root) if isinstance(node, nodes.Pipeline)]


def _questions(root: nodes.Statement) -> set[int]:
    """The ids of pipelines that are conditions. `if pytest | tail` is none: it holds whatever pytest does."""
    conditions: list[nodes.Statement] = []
    for node in _nodes(root):
        match node:
            case nodes.If():
                conditions += (condition for condition, _ in node.branches)
            case nodes.While(body=nodes.Block(statements=[condition, *_])):
                conditions.append(condition)
            case _:
                pass
    pipelines = (pipeline for condition in conditions for pipeline in _pipelines(condition))
    return {id(one) for one in pipelines if _FILTERS.isdisjoint(_words(one.stages[-1])[:1])}


def _waived(root: nodes.Statement) -> set[int]:
    """The ids of pipelines that are negated, or that `|| true` follows."""
    waived: list[nodes.Statement] = []
    for node in _nodes(root):
        match node:
            case nodes.Negated() | nodes.Pipeline(stages=[nodes.Negated(), *_]):
                waived.append(node)
            case nodes.Chain(rest=[*_, ("||", last)]) if _words(last) in (["true"], [":"]):
                waived.append(node)
            case _:
                pass
    return {id(pipeline) for one in waived for pipeline in _pipelines(one)}


def _pipeline_of(end: PipelineEnd, root: nodes.Statement) -> nodes.Pipeline | None:
    return next((one for one in _pipelines(root) if _is_the_one(one, end)), None)


def _is_the_one(pipeline: nodes.Pipeline, end: PipelineEnd) -> bool:
    """bash names only simple commands, and repeats a report while it starts the next pipeline."""
    if not any(end.commands):  # After a long loop it names none, and reports only its last pipeline.
        return len(pipeline.stages) == len(end.codes)
    simple = [_key(_text(stage)) for stage in pipeline.stages if isinstance(stage, nodes.SimpleCommand)]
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
            suspects = _suspects(stage, code) or [stage]
            yield FailedStage(" && ".join(map(_text, suspects)), code, may_be_cut_off)


def _is_harmless(stage: nodes.Statement, code: int) -> bool:
    suspects = [words for words in map(_words, _suspects(stage, code)) if words[:1] != ["cd"]]
    return code in (0, _BROKEN_PIPE) or (bool(suspects) and all(_has_answered(one, code) for one in suspects))


def _has_answered(words: list[str], code: int) -> bool:
    """Whether the exit code is only its way of saying no."""
    is_a_question = not (_COMPARISONS | _TESTS).isdisjoint(words[:1]) or _git_command(words) == "diff"
    return _is_an_empty_search(words, code) or (code == 1 and is_a_question)


def _is_an_empty_search(words: list[str], code: int) -> bool:
    if words[:1] == ["xargs"]:
        return code == _XARGS_FAILED and _is_a_search(_wrapped(words))
    if words[:1] == ["find"]:
        run = [words[index + 1 :] for index, word in enumerate(words) if word in ("-exec", "-execdir")]
        return code == 1 and words[-1] == "+" and bool(run) and all(map(_is_a_search, run))
    return code == 1 and _is_a_search(words)


def _is_a_search(words: list[str]) -> bool:
    return not _SEARCHES.isdisjoint(words[:1]) or _git_command(words) == "grep"


def _git_command(words: list[str]) -> str:
    operands = parse_options(words[1:], "-C -c", leading=True).operands if words[:1] == ["git"] else []
    return "".join(operands[:1])


def _stops_reading(words: list[str]) -> bool:
    match words:
        case ["head" | "read" | "cmp", *_]:
            return True
        case ["sed", *arguments]:
            return any(re.search(r"(?:^|[\d/;{ ])[qQ]\s*(?:$|[;}])", one) for one in arguments)
        case ["awk", *arguments]:
            return any("exit" in one for one in arguments)
        case _:
            return _is_a_search(words) and _has_option(words, "qml", "--quiet", "--max-count")


def _may_end_the_shell(words: list[str]) -> bool:
    is_strict = words[:1] == ["set"] and (_has_option(words, "e") or bool({"errexit", "pipefail"} & {*words}))
    return is_strict or words[:1] == ["exit"]


def _has_option(words: list[str], letters: str, *names: str) -> bool:
    return any(re.match(rf"-[a-zA-Z]*[{letters}]", word) or word.startswith(names) for word in words)


def _suspects(stage: nodes.Statement, code: int) -> list[nodes.Statement]:
    """The commands that a failing exit code may have come from. A group has that of the last one it ran."""
    match stage:
        case nodes.Block(statements=[*_, last]) | nodes.Pipeline(stages=[*_, last]):
            return _suspects(last, code)
        case nodes.Chain():
            found = _suspects(stage.first, code)
            for operator, step in stage.rest:
                found = (found if operator == "&&" else []) + _suspects(step, code)
            return found
        case nodes.If():
            bodies = [*(body for _, body in stage.branches), stage.otherwise]
            return [one for body in bodies for one in _suspects(body, code)]
        case nodes.Case():
            return [one for body in stage.bodies for one in _suspects(body, code)]
        case nodes.Subshell() | nodes.Negated() | nodes.RedirectedStatement() | nodes.For() | nodes.While():
            return _suspects(stage.body, code)
        case nodes.SimpleCommand():
            program = "".join(_words(stage)[:1])
            is_infallible = program in _INFALLIBLE and not stage.redirects
            return [] if is_infallible or (code > 2 and program in {"cd", *_TESTS}) else [stage]
        case _:
            return []


def _words(stage: object) -> list[str]:
    """From the name on of the program whose exit code it has."""
    words = (
        [word.literal or word.source for word in stage.words]
        if isinstance(stage, nodes.SimpleCommand)
        else []
    )
    while words:
        if re.match(r"\w+=", words[0]):
            del words[0]
            continue
        words[0] = os.path.basename(words[0])
        if words[:2] == ["command", "-v"]:
            return ["type", *words[2:]]
        if words[0] not in _TRANSPARENT:
            break
        words = _wrapped(words)
    return words


def _wrapped(words: list[str]) -> list[str]:
    wrapper = WRAPPERS[words[0]]
    valued = f"{wrapper.valued} {wrapper.chdir} {wrapper.writes}"
    return parse_options(words[1:], valued, leading=True).operands[wrapper.skips :]


def _text(stage: nodes.Statement) -> str:
    return (
        " ".join(word.source for word in stage.words)
        if isinstance(stage, nodes.SimpleCommand)
        else "a group of commands"
    )
