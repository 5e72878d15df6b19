"""The names in a text, wherever they stand. Rules fall back on these when a command cannot be resolved."""

import re
from collections.abc import Iterable

_RUN = re.compile(r"[\w./+@-]+")
_NAME = re.compile(r"[\w.+-]+")
_WORD = re.compile(r"\w+")
_NO_QUOTES = str.maketrans("", "", "'\"\\^")


def mentions_in(texts: Iterable[str]) -> frozenset[str]:
    """`/usr/lib/git-core` yields itself, `git-core` and `git`; so do `g"i"t` and `\\ngit`."""
    text = " ".join(dict.fromkeys(texts))
    if text.replace(" ", "").isalnum():
        return frozenset(text.split())
    unescaped = text.replace("\\\n", "").replace("\\n", " ").replace("\\t", " ")
    runs = set(_RUN.findall(f"{text} {text.translate(_NO_QUOTES)} {unescaped.translate(_NO_QUOTES)}"))
    joined = " ".join(runs)
    return frozenset(runs.union(_NAME.findall(joined), _WORD.findall(joined)))
