"""Secrets that are known by their form: credentials in URLs, and private-key blocks.

Each filter gives the same text however its input is cut into chunks. It holds back only what it may yet
replace, and never more than a few kilobytes.
"""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

PLACEHOLDER = "[redacted]"

_MAX_CREDENTIAL_CHARS = 4096
_MAX_OPENING_CHARS = 80
_TEMPLATE = (
    r"\$[({]|[{}<>]|%\(|^\$\w+$|^%\w+%$|^%[sv]$|^[*x.…]+$|^\[\w+\]$|\[\^|\\[wSd]|^\(.*\)$|^\.[*+]\??$"
    r"|^(your|my|the)?[_-]?(pass|passwd|password|pwd?|secret|token|(api[_-]?)?key)$|^your[_-]|[_-]here$"
)


class Filter(Protocol):
    def feed(self, chunk: str, *, final: bool = False) -> str: ...


def is_template(value: str) -> bool:
    """Whether it only stands for a secret, as `${PASSWORD}` or `your-key-here` does."""
    return bool(re.search(_TEMPLATE, value, re.IGNORECASE))


def is_token(value: str) -> bool:
    """Whether it has a long run of letters and digits that no person would choose as a name."""
    return any(
        len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]{2}", run)) >= 2
        for run in re.findall(r"[A-Za-z0-9]{16,}", value)
    )


def _without_credentials(userinfo: str) -> str:
    user, colon, password = userinfo.partition(":")
    if re.match(r"\d+[?#,;]", password) or re.search("[?#]", user):  # A host, and a later address's @.
        return userinfo
    is_long = len(user) >= 20 and re.search(r"\d", user) and not re.search(r"[.@%$]", user)
    if (is_token(user) or (is_long and not password)) and not is_template(user):
        user = PLACEHOLDER
    # To hide the password of postgres:postgres would hide nothing.
    if password and password != user and not is_template(password):
        password = PLACEHOLDER
    return f"{user}{colon}{password}"


def _without_parameter(parameter: str) -> str:
    name, _, value = parameter.partition("=")
    if name.lower().startswith(("pass", "pwd")):
        is_secret = bool(value)
    else:
        is_mixed = len(value) >= 8 and bool(re.search(r"\d", value)) and not value.isdecimal()
        is_secret = is_token(value) or (is_mixed and name.lower() != "key")
    return f"{name}={PLACEHOLDER}" if is_secret and not is_template(value) else parameter


class _UrlPart(NamedTuple):
    """No match can hold the start of another, so a search may begin anywhere."""

    marks: str  # A match has all of these characters. It is far quicker to look for those.
    whole: str  # Its groups are the opening, and the text for `redacted`.
    unfinished: str  # The start of a match, at the end of the text. Its group is what may be replaced.
    redacted: Callable[[str], str]


_USERINFO = rf"""[^\s/"'`<>]{{0,{_MAX_CREDENTIAL_CHARS}}}"""
_NAME = r"(?i:(?:(?:access|refresh|private|auth|api|client)[_-]?)?(?:token|key|secret)|passw(?:or)?d|pwd)="
_VALUE = rf"[\w.~%+/=!*@-]{{0,{_MAX_CREDENTIAL_CHARS}}}"


def _parameter_after(mark: str) -> _UrlPart:
    """A search for a pattern that begins with one fixed character is several times quicker."""
    whole = rf"(\{mark})(?=[\w-]{{3}})({_NAME}{_VALUE})"
    return _UrlPart(f"{mark}=", whole, rf"\{mark}(?:{_NAME}({_VALUE})|[\w-]{{0,20}})\Z", _without_parameter)


_URL_PARTS = (
    _UrlPart("@/", rf"(://)({_USERINFO})(?=@)", rf":(?:/(?:/({_USERINFO}))?)?\Z", _without_credentials),
    *map(_parameter_after, "?&"),
)


class _UrlFilter:
    def __init__(self, part: _UrlPart) -> None:
        self._part = part
        self._carried = ""
        self._shown = 0  # So much of what is carried has been given out already.

    def feed(self, chunk: str, *, final: bool = False) -> str:
        part, text, shown = self._part, self._carried + chunk, self._shown
        settled = held = len(text)
        window = max(len(text) - _MAX_CREDENTIAL_CHARS - _MAX_OPENING_CHARS, 0)
        window = max(window, text.rfind("\n", window), text.rfind(" ", window))
        if not final and (unfinished := re.compile(part.unfinished).search(text, window)):
            settled, held = unfinished.start(), unfinished.start(1) if unfinished[1] else len(text)
        self._carried, self._shown = text[settled:], held - settled
        clean = text[:settled]
        if all(mark in clean for mark in part.marks):
            clean = re.sub(part.whole, lambda found: found[1] + part.redacted(found[2]), clean)
        return (clean + text[settled:held])[shown:]


_KEY_HEADER = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# A line may be within a string. A prompt's last character ends a piece too, so that it is not held back.
_PIECE_END = r"(?P<line>\n|\\n|(?=-----(?:BEGIN|END) ))|[>$#%:)?]"
_MAX_PIECE_CHARS = 8192
_MAX_GAP_LINES, _MAX_GAP_CHARS = 5, 2000  # Such as the Proc-Type and DEK-Info of an encrypted key.
_BASE64 = r"[A-Za-z0-9/][A-Za-z0-9+/]{39,}={0,2}"
# After a line number or a diff's mark, if there is one.
_LONE_WORD = r"(?:\S{0,200}?-\d+-|\d+[\t |]+)?[+<-]?[ \t]*([\w+/=-]{16,})(?:\s|\\r)*"
_LAST_WORD = r"""(?<![\w/=])([A-Za-z0-9/=][A-Za-z0-9+/=]*+)(?>(?:[\s"'+,;]++|\\r?)*)\Z"""


class _KeyFilter:
    """Replaces the lines of a private key one by one, and leaves what a listing has put before each.

    Code that only mentions the header is not followed by base64, and stays as it is.
    """

    def __init__(self) -> None:
        self._carried = ""
        self._shown = 0  # So much of what is carried has been given out already.
        self._after: Literal["header", "header's line", "key", "other"] | None = None
        self._gap_lines = self._gap_chars = 0
        self.found: list[str] = []  # What the last chunk had replaced.

    def feed(self, chunk: str, *, final: bool = False) -> str:
        text, shown, position = self._carried + chunk, self._shown, 0
        pieces: list[str] = []
        self.found = []
        while True:
            if self._after:
                indented = re.compile(r"[ \t]*").match(text, position)
                assert indented
                pieces.append(indented[0])
                if not (piece := self._take_piece(text, position := indented.end(), final)):
                    self._carried, self._shown = text[position:], 0
                    break
                pieces.append(piece[0])
                position = piece[1]
            elif "K" in text and (header := re.compile(_KEY_HEADER).search(text, position)):
                pieces.append(text[position : (position := header.end())])
                self._after, self._gap_lines, self._gap_chars = "header", 0, 0
            else:
                pieces.append(text[position:])
                self._carried = text[max(position, len(text) - _MAX_OPENING_CHARS) :]
                self._shown = len(self._carried)
                break
        return "".join(pieces)[shown:]

    def _take_piece(self, text: str, start: int, final: bool) -> tuple[str, int] | None:
        """The next piece, redacted, and where it ends. None if there is more of it to come."""
        limit = start + _MAX_PIECE_CHARS
        ending = re.compile(_PIECE_END).search(text, start, limit)
        if not ending and (start == len(text) or (len(text) < limit and not final)):
            return None
        stop, end = ending.span() if ending else (min(limit, len(text)),) * 2
        is_line = not ending or ending["line"] is not None
        piece = text[start:stop]
        clean = self._redacted(piece, is_line)
        if PLACEHOLDER in clean:
            self._after, self._gap_lines, self._gap_chars = "key", 0, 0
        else:
            self._gap_lines, self._gap_chars = self._gap_lines + is_line, self._gap_chars + end - start
            if self._after == "header":
                self._after = "header's line" if is_line and piece.strip() in ("", "\\r") else "other"
            elif is_line and re.search(r"\w", piece):
                self._after = "other"
        is_over = self._gap_lines > _MAX_GAP_LINES or self._gap_chars > _MAX_GAP_CHARS
        if is_over or (ending and not ending[0]):
            self._after = None
        return clean + text[stop:end], end

    def _redacted(self, piece: str, is_line: bool) -> str:
        spans = [found.span() for found in re.finditer(_BASE64, piece) if is_token(found[0])]
        if is_line and self._after != "other" and (word := re.fullmatch(_LONE_WORD, piece)):
            spans = [] if is_template(word[1]) else [word.span(1)]
        elif is_line and (spans or self._after == "key") and (word := re.search(_LAST_WORD, piece)):
            is_base64 = re.search(r".[A-Z]|[A-Za-z]\d|\d[A-Za-z]|.=$", word[1])
            if is_base64 and not (spans and spans[-1][1] > word.start(1)):
                spans.append(word.span(1))
        self.found += [piece[start:end] for start, end in spans]
        for start, end in reversed(spans):
            piece = piece[:start] + PLACEHOLDER + piece[end:]
        return piece


def may_have_patterns(text: str) -> bool:
    """Far quicker than the filters."""
    return "PRIVATE KEY" in text or any(all(mark in text for mark in part.marks) for part in _URL_PARTS)


def pattern_filters() -> list[Filter]:
    return [_KeyFilter(), *map(_UrlFilter, _URL_PARTS)]


def private_key_lines(text: str) -> list[str]:
    (keys := _KeyFilter()).feed(text, final=True)
    return keys.found


def url_credentials(text: str) -> list[str]:
    """The passwords and tokens of the URLs in it."""
    return [
        value
        for part in _URL_PARTS
        for _, raw in re.findall(part.whole, text)
        for value in re.split(":" if part.redacted is _without_credentials else "=", raw, maxsplit=1)
        if value not in part.redacted(raw)
    ]
