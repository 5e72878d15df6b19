"""The forms in which a program that can do much only tells its version or lists what is installed.

Not of those, such as cargo, go and yarn, for which a repository can choose the program that answers.
"""

import re
from collections.abc import Sequence

from .interpreters import unversioned
from .options import listed

_VERSION_FLAGS = {
    **dict.fromkeys(listed("bash cc clang cmake gcc make"), "--version"),
    **dict.fromkeys(listed("node npm perl ruby"), "--version -v"),
    **dict.fromkeys(listed("pip python uv"), "--version -V"),
    "java": "--version -version",
}
_NAMES = r"( @?[A-Za-z][\w.-]*(/\w[\w.-]*)?)*"
_LISTINGS = {
    "npm": rf"run|(ls|list){_NAMES}( (--depth[= ]\d+|--all|--json|--omit=dev))*{_NAMES}",
    "pip": rf"freeze|list( --format[= ]\w+| -e| --editable)*|show( -f| --files)?{_NAMES}",
}
_MAX_WORDS = 20


def only_tells(program: str, args: Sequence[str]) -> bool:
    name = unversioned(program)
    if len(args) == 1 and args[0] in listed(_VERSION_FLAGS.get(name, "")):
        return True
    return (
        name in _LISTINGS and len(args) <= _MAX_WORDS and bool(re.fullmatch(_LISTINGS[name], " ".join(args)))
    )
