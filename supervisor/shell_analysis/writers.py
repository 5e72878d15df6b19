"""Destructive programs, which delete, overwrite or alter the files that their arguments name."""

import os
from collections.abc import Sequence
from typing import Literal, NamedTuple

from .arguments import UNKNOWN, Argument
from .call import Call
from .options import Options, parse_options


class Destroyer(NamedTuple):
    # Which operands: all; those after a mode or an owner; the copies it makes; those and the originals; none.
    targets: Literal["all", "rest", "copies", "moves", "none"]
    valued: str = ""
    follows_links: bool = True
    writes: str = ""  # Options whose value is a target.


_INTO = "-t --target-directory"
_REMOVER = Destroyer("all", follows_links=False)
_OWNER = Destroyer("rest", "--reference --from")

DESTROYERS = {
    "chattr": Destroyer("rest"),
    "chgrp": _OWNER,
    "chmod": _OWNER,
    "chown": _OWNER,
    "cp": Destroyer("copies", f"{_INTO} -S --suffix"),
    "curl": Destroyer("none", "-H -d -X -u -A -F -w -m", writes="-o --output -D --dump-header"),
    "dd": Destroyer("none"),
    "install": Destroyer("copies", f"{_INTO} -m --mode -o --owner -g --group -S", follows_links=False),
    "ln": Destroyer("copies", f"{_INTO} -S --suffix", follows_links=False),
    "mv": Destroyer("moves", f"{_INTO} -S --suffix", follows_links=False),
    "rm": _REMOVER,
    "rmdir": _REMOVER,
    "rsync": Destroyer("copies", "-e --rsh -f --filter --exclude --include --exclude-from --files-from"),
    "shred": Destroyer("all", "-n --iterations -s --size"),
    "sponge": Destroyer("all"),
    "tee": Destroyer("all"),
    "trash": _REMOVER,
    "truncate": Destroyer("all", "-s --size -r --reference"),
    "unlink": _REMOVER,
    "wget": Destroyer("none", writes="-O --output-document -o --output-file"),
}


def note_destruction(call: Call) -> None:
    destroyer = DESTROYERS.get(call.program)
    if destroyer is None:
        return
    options = parse_options(call.args, f"{destroyer.valued} {destroyer.writes}")
    targets = _targets(call, destroyer, options)
    targets += [value for value in options.values(destroyer.writes) if value != "-"]
    if call.program == "dd":
        targets += [operand.removeprefix("of=") for operand in options.operands if operand.startswith("of=")]
    call.destroys(targets, follows_links=destroyer.follows_links)
    if any(map(_may_reach_the_root, targets)):
        call.found.mark_hazard("acts on everything under / if a variable is empty")


def _targets(call: Call, destroyer: Destroyer, options: Options) -> list[str]:
    operands = options.operands
    match destroyer.targets:
        case "all":
            return list(operands)
        case "rest":  # In `chmod -x file` the mode looks like an option.
            return operands if options.has("--reference -r -w -x -i -a") else operands[1:]
        case "none":
            return []
        case "copies" | "moves":
            folders = options.values(_INTO) if "-t" in destroyer.valued.split() else []
            sources, copies = _copies(call, options, folders)
            takes_sources = destroyer.targets == "moves" or options.has_exactly("--remove-source-files")
            return [*sources, *copies] if takes_sources else copies


def _copies(call: Call, options: Options, folders: Sequence[str]) -> tuple[list[str], list[str]]:
    if not folders and len(options.operands) < 2:
        return [], [os.path.basename(name) for name in options.operands if call.program == "ln"]
    *sources, target = [*options.operands, *folders[-1:]]
    if call.program == "rsync" and ":" in target.partition("/")[0]:
        return sources, []
    replaces_it = options.has_exactly("-T --no-target-directory") or (
        call.program == "ln" and options.has("-n")
    )
    if replaces_it or not (folders or target.endswith("/") or call.is_folder(target)):
        return sources, [target]
    names = (source if call.program == "rsync" else source.rstrip("/") for source in sources)
    return sources, [os.path.join(target, os.path.basename(name)) for name in names]


def _may_reach_the_root(target: str) -> bool:
    is_unset = isinstance(target, Argument) and target.origin == "unset"
    return is_unset and target.startswith(UNKNOWN + "/") and not target.strip(UNKNOWN + "/*.")
