"""The Landlock launcher: applies the rules in its arguments, then executes the program after `--`.

Its first argument is a path whose rule must be applied, or is empty.
"""

import os
import sys

from ..protocol.system import landlock, prctl

_TCP = {"--no-connect": landlock.CONNECT_TCP, "--no-tcp": landlock.BIND_TCP | landlock.CONNECT_TCP}

end = sys.argv.index("--")
(required, *options), program = sys.argv[1:end], sys.argv[end + 1 :]
rules = {path: int(rights) for rights, _, path in (option.partition(":") for option in options) if path}
try:
    prctl.drop_privileges(overrides_owners="--override-owners" in options)
    landlock.restrict(rules, required, closed_tcp=next((_TCP[one] for one in options if one in _TCP), 0))
    os.execv(program[0], program)
except OSError as error:
    sys.exit(error.strerror)
