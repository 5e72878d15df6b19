"""Pruning bosun's home, by age and by total size.

The process may end at any moment. So an item is first renamed, under its lock, and whichever run comes next
goes on deleting it. Nobody ever finds half of a store or a cache.
"""

import contextlib
import os
import time
from pathlib import Path

from ...protocol.system.atomic import draft_beside, remove_drafts
from .delete import delete_tree
from .inventory import Item, discarded, inventory
from .locks import LOCKS, exclusive, is_held, project_of
from .sizes import SIZES, Size, measure, save_sizes

_KEEP_S = 90 * 86_400
_KEEP_TMP_S = 7 * 86_400
_FRESH_S = 600
_PRUNING = ".pruning"
_PYTHONS = "uv-python"


def prune(home: Path, max_bytes: int) -> None:
    with contextlib.suppress(OSError), exclusive(home, _PRUNING) as is_alone:
        if not is_alone:
            return
        items = inventory(home)
        last_use = _last_use(items)
        kept = [item for item in items if not (_has_expired(item, last_use[item]) and _discard(home, item))]
        _delete_discarded(home)
        _remove_spare_locks(home, kept)
        kept.sort(key=last_use.__getitem__)
        # A saved size is enough to see that all is well, but too old to delete by.
        if _excess(home, measure(home, kept), max_bytes):
            sizes = measure(home, kept, recount_s=_FRESH_S)
            gone = {item for item in _excess(home, sizes, max_bytes) if _discard(home, item)}
            save_sizes(home, {item: size for item, size in sizes.items() if item not in gone})
            _delete_discarded(home)


def _last_use(items: list[Item]) -> dict[Item, float]:
    latest: dict[str, float] = {}
    for item in items:
        latest[item.lock] = max(item.used_at, latest.get(item.lock, 0))
    return {item: latest[item.lock] for item in items}


def _has_expired(item: Item, used_at: float) -> bool:
    return time.time() - used_at > (_KEEP_TMP_S if item.kind == "tmp" else _KEEP_S)


def _excess(home: Path, oldest_first: dict[Item, Size], max_bytes: int) -> list[Item]:
    """Undo history cannot be fetched again, so it never makes room for a cache, not even for one in use."""
    if sum(size.total for size in oldest_first.values()) <= max_bytes:
        return []
    stores = [item for item in oldest_first if item.kind == "checkpoints"]
    histories = [item for item in stores if _may_exist(project_of(home, item.lock))]
    others = [item for item in oldest_first if item not in histories]
    excess: list[Item] = []
    for candidates, counted in ((others, oldest_first), (histories, histories)):
        total = sum(oldest_first[item].total for item in counted)
        for item in candidates:
            if total > max_bytes and not is_held(home, item.lock):
                excess.append(item)
                total -= oldest_first[item].total
    return excess


def _may_exist(project: str) -> bool:
    return not project or os.path.isdir(project)


def _discard(home: Path, item: Item) -> bool:
    """Not if it is in use, or has been since it was listed."""
    path = str(home / item.path)
    with contextlib.suppress(OSError), exclusive(home, item.lock) as is_free:
        if is_free and os.lstat(path).st_mtime == item.used_at:
            if _holds_a_python(home, item):
                for name in set(os.listdir(path)) - {_PYTHONS}:
                    os.rename(f"{path}/{name}", draft_beside(path))
                os.utime(path, (item.used_at, item.used_at))
            else:
                os.rename(path, draft_beside(path))
            return True
    return False


def _holds_a_python(home: Path, item: Item) -> bool:
    """One that uv has downloaded for a project that still exists. Its virtual environments link to it."""
    has_one = item.kind == "caches" and any((home / item.path / _PYTHONS).glob("*/bin"))
    return has_one and _may_exist(project_of(home, item.lock))


def _delete_discarded(home: Path) -> None:
    for entry in discarded(home):
        with contextlib.suppress(OSError):
            (delete_tree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)


def _remove_spare_locks(home: Path, items: list[Item]) -> None:
    remove_drafts(home / LOCKS)
    for name in set(os.listdir(home / LOCKS)) - {_PRUNING, SIZES, *(item.lock for item in items)}:
        with contextlib.suppress(OSError), exclusive(home, name) as is_free:
            # A session may have come and gone since the items were listed.
            if is_free and not any(os.path.exists(home / kind / name) for kind in ("checkpoints", "caches")):
                os.unlink(home / LOCKS / name)
