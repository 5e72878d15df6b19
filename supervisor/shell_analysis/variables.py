"""Shell variables: what setting or using one can do."""

from collections.abc import Mapping, Sequence

from .arguments import UNKNOWN
from .call import Call
from .expansion import PUBLIC_VARIABLES
from .findings import Findings
from .nodes import Computed, Variable, Word, flatten
from .options import word_set
from .state import State

# Variables that only change how a program words or lays out its output.
_COSMETIC = word_set(
    "LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TZ NO_COLOR COLUMNS"
)
_HOLD_A_COMMAND = ("PAGER", "EDITOR", "VISUAL", "_COMMAND", "_EXTERNAL_DIFF")
_HARMLESS_PARAMETERS = frozenset("?$!#@*0123456789") | {"RANDOM"}


def is_assignment(word: str) -> bool:
    if "=" not in word:
        return False
    name, bracket, subscript = word.partition("=")[0].removesuffix("+").partition("[")
    return name.isascii() and name.isidentifier() and (not bracket or subscript.endswith("]"))


def assign(state: State, assignment: str) -> State:
    target, _, value = assignment.partition("=")
    name = name_in(assignment)
    return state.assigning(name, value if target == name else UNKNOWN)


def name_in(assignment: str) -> str:
    return assignment.partition("=")[0].removesuffix("+").partition("[")[0]


def note_setting(found: Findings, target: str, env: Mapping[str, str]) -> None:
    """Programs and bash itself heed names in upper case, and any name that is exported already."""
    if not (target.isidentifier() and (target.islower() or target == "_")) or (
        target in env and target != "_"
    ):
        found.mark_not_read_only(f"setting {target} can change what later commands do")


def note_value(found: Findings, assignment: str) -> None:
    if "$(" in assignment or "`" in assignment:
        found.mark_unresolved("it holds a substitution as text, which bash may evaluate later")
    if assignment.startswith(
        ("GIT_CONFIG_KEY", "GIT_CONFIG_PARAMETERS", "BASH_ENV=", "BASH_ALIASES", "BASH_CMDS")
    ):
        found.mark_unresolved(f"{name_in(assignment)} can change what a command means")


def note_environment(call: Call, assignments: Sequence[str]) -> Call:
    """The call as the assignments before its program leave it."""
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        call = call._replace(state=assign(call.state, assignment), is_plain=False)
        note_value(call.found, assignment)
        if name in _COSMETIC and not value.startswith(("/", ".", ":")) and UNKNOWN not in value:
            continue
        call.found.mark_not_read_only(f"setting {name} can change what a program does")
        call.may_open([value] if "PATH" not in name else [])
        if name.endswith(_HOLD_A_COMMAND):
            call.run_code(call, value, True)
    return call


def note_uses(found: Findings, word: Word, state: State) -> None:
    for piece in flatten(word.pieces):
        if isinstance(piece, Computed) and piece.evaluates:
            found.mark_not_read_only("it evaluates variables, which can run a command")
        elif isinstance(piece, Variable) and piece.name and not _is_harmless(piece.name, state):
            found.mark_not_read_only(f"${piece.name} may hold a credential")


def _is_harmless(name: str, state: State) -> bool:
    return name in PUBLIC_VARIABLES or name in _HARMLESS_PARAMETERS or state.value_of(name) is not None
