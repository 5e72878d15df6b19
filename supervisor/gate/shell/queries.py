"""The forms in which a program that can do much only tells its version or lists what is installed.

Not of those, such as cargo, go, npm and yarn, for which a repository can choose the program that answers,
or a server to ask.
"""

import re
from collections.abc import Sequence

from .interpreters import unversioned
from .options import listed

_VERSION_FLAGS = {
    **dict.fromkeys(listed("bash cc clang cmake gcc make"), "--version"),
    **dict.fromkeys(listed("node perl ruby"), "--version -v"),
    **dict.fromkeys(listed("pip python uv"), "--version -V"),
    "java": "--version -version",
}
_LISTINGS = {"pip": r"freeze|list( --format[= ]\w+| -e| --editable)*|show( -f| --files)?( \w[\w.-]*)*"}
_MAX_WORDS = 20


def only_tells(program: str, args: Sequence[str]) -> bool:
    name = unversioned(program)
    if len(args) == 1 and args[0] in listed(_VERSION_FLAGS.get(name, "")):
        return True
    return (
        name in _LISTINGS and len(args) <= _MAX_WORDS and bool(re.fullmatch(_LISTINGS[name], " ".join(args)))
    )
