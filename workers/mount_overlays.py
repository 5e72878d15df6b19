"""Mounts overlays in a new mount namespace, says so, and lives until its input is closed.

Its argument, if any, is a descriptor of the user namespace that gives it the right to. The first line
of its input lists, in JSON, each overlay's mount point, upper layer, work directory and lower layers.
"""

import json
import os
import sys

from ..protocol.system import linux


def pinned(path: str) -> str:
    """A name that a command cannot redirect with a link, and that has no comma or colon."""
    name = f"/proc/self/fd/{os.open(path, os.O_PATH | os.O_DIRECTORY)}"
    if os.readlink(name) != path:
        sys.exit(1)
    return name


for descriptor in sys.argv[1:]:
    linux.setns(int(descriptor))
linux.unshare_mounts()
for paths in json.loads(sys.stdin.readline()):
    target, upper, work, *lowers = map(pinned, paths)
    linux.mount("overlay", target, f"userxattr,upperdir={upper},workdir={work},lowerdir={':'.join(lowers)}")
print(flush=True)
sys.stdin.read()
