"""Word expansion, as bash would do it, without running anything.

Quoting has to outlast braces, tildes, splitting and patterns. So a quoted special character is masked:
it becomes a lone surrogate, which no accepted text has, until the last step.
"""

import os
from collections.abc import Iterable, Mapping

from . import disk
from .arguments import UNKNOWN, Argument, Origin
from .braces import expand_braces
from .limits import MAX_CHARACTERS, MAX_PATH, Budget
from .nodes import Piece, Substitution, TextPiece, Variable, Word
from .options import word_set
from .state import State

PIPE_PATH = "/dev/fd/63"  # What a process substitution stands for.
# The environment's variables that hold no secret. The values of others stay out of the results, paths aside.
PUBLIC_VARIABLES = word_set(
    "HOME LANG LOGNAME OLDPWD PATH PWD SHELL TERM TMPDIR USER VIRTUAL_ENV XDG_CACHE_HOME XDG_CONFIG_HOME "
    "XDG_DATA_HOME XDG_STATE_HOME"
)

_QUOTES = "\ud800"  # Stands where quotes were, since even empty ones make a word.
_MASK = {ord(character): 0xD800 + ord(character) for character in "{},~*?[] \t\n"}
_MASK_BRACES = {code: _MASK[code] for code in b"{},~"}
_UNMASK = {masked: code for code, masked in _MASK.items()} | {ord(_QUOTES): None}
_TO_PATTERN = _UNMASK | {_MASK[code]: f"[{chr(code)}]" for code in b"*?["}
_SPECIAL = frozenset("{~*?[")
_BLANKS = str.maketrans("\t\n", "  ")


class Expander:
    def __init__(self, state: State, env: Mapping[str, str], budget: Budget) -> None:
        self._state = state
        self._env = env
        self._budget = budget

    def arguments(self, words: Iterable[Word]) -> list[Argument]:
        arguments: list[Argument] = []
        for word in words:
            literal = word.literal
            if literal == word.source and _SPECIAL.isdisjoint(word.source):
                self._budget.spend()
                arguments.append(Argument(word.source, word.source, "text"))
                continue
            values = self._values(word)
            self._budget.spend(1 + len(values) + sum(map(len, values)) // 100)
            written = word.source.replace('"', "") if literal is None else literal
            origin = "text" if literal is not None else self._origin(word)
            arguments += [Argument(value, "" if n else written, origin) for n, value in enumerate(values)]
        return arguments

    def string(self, word: Word) -> str:
        """The value where nothing is split or matched: in an assignment or a here-document."""
        value = self._with_home("".join(map(self._masked, word.pieces))).translate(_UNMASK)
        self._budget.spend(1 + len(value) // 100)
        return value

    def variable(self, name: str) -> str:
        if name == "_":  # Every command sets it.
            return UNKNOWN
        if (value := self._state.value_of(name)) is not None:
            return value
        if name in ("PWD", "OLDPWD"):
            return (self._state.folder if name == "PWD" else self._state.previous) or UNKNOWN
        value = self._env.get(name, UNKNOWN)
        return value if name in PUBLIC_VARIABLES or value.startswith("/") else UNKNOWN

    def _origin(self, word: Word) -> Origin:
        first = next(piece for piece in word.pieces if piece != TextPiece("", quoted=True))
        if not isinstance(first, Variable) or first.name == "_" or self._env.get(first.name):
            return "computed"
        return "unset" if self._state.value_of(first.name) is None else "computed"

    def _values(self, word: Word) -> list[str]:
        masked = "".join(map(self._masked, word.pieces))
        choices = expand_braces(masked) or [masked.partition("{")[0] + UNKNOWN]
        fields = (
            field for choice in choices for field in self._with_home(choice).translate(_BLANKS).split(" ")
        )
        return [value for field in fields if field for value in self._matches(field)]

    def _masked(self, piece: Piece) -> str:
        match piece:
            case TextPiece(text, quoted):
                return _quoted(text) if quoted else text
            case Variable(name, quoted):
                value = self.variable(name)
                self._budget.spend(len(value) // 100)
                if len(value) > MAX_CHARACTERS:
                    return UNKNOWN
                return _quoted(value) if quoted else value.translate(_MASK_BRACES)
            case Substitution(is_file=True):
                return PIPE_PATH
            case _:
                return UNKNOWN

    def _with_home(self, word: str) -> str:
        name, equals, value = word.partition("=")
        lead, word = (name + equals, value) if equals and name.isidentifier() else ("", word)
        user, slash, rest = word[1:].partition("/")
        if not word.startswith("~") or _QUOTES in user:
            return lead + word
        variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user)
        home = self.variable(variable) if variable else disk.home_of(user)
        return lead + (
            _quoted(home or UNKNOWN) + slash + rest if home or user.strip("+-").isdigit() else word
        )

    def _matches(self, field: str) -> list[str]:
        value = field.translate(_UNMASK)
        if not _is_pattern(field) or UNKNOWN in field:
            return [value]
        components = [_component(text) for text in field.split("/")]
        folder = "/" if value.startswith("/") else self._state.folder
        if folder is None:
            return [value]
        matches = disk.glob(components, folder, self._budget) if len(field) <= MAX_PATH else None
        if matches is None:
            fixed = next(n for n, component in enumerate(components) if component.pattern is not None)
            return [os.path.join("".join(each.text + "/" for each in components[:fixed]) or ".", UNKNOWN)]
        return matches or [value]


def _quoted(text: str) -> str:
    return _QUOTES + text.translate(_MASK)


def _is_pattern(masked: str) -> bool:
    return "*" in masked or "?" in masked or "]" in masked.partition("[")[2]


def _component(masked: str) -> disk.Component:
    text = masked.translate(_UNMASK)
    if not _is_pattern(masked):
        return disk.Component(text, None)
    start, end = masked.find("["), masked.rfind("]")
    brackets = masked[start : end + 1] if start >= 0 else ""
    if _QUOTES in brackets or any(opener in brackets[1:] for opener in ("[:", "[=", "[.")):
        masked = f"{masked[:start]}*{masked[end + 1 :]}"  # `fnmatch` lacks these, so match more, never less.
    return disk.Component(text, masked.replace("[^", "[!").translate(_TO_PATTERN))
