"""Telling a call's changes from those that other sessions made while it ran."""

import contextlib
import os
from collections.abc import Iterator

from msgspec.structs import replace

from .formats import Change, Intent, is_same
from .intents import live_intents
from .store import MissingObjectError, Store


def own_changes(store: Store, changes: list[Change], intent: Intent) -> list[Change]:
    """Where two commands ran at once, a change that neither's text names is doubtful for both."""
    if not changes:
        return changes
    theirs: dict[bytes, Change] = {}
    busy: list[bytes] = []
    for other in _stores_beside(store):
        with contextlib.suppress(OSError, MissingObjectError):
            for record in other.records_since(intent.scanned_at):
                theirs |= {change.path: change for change in other.changes(record)}
            for pending in (one for one in live_intents(other) if one.origin != intent.origin):
                busy += (path + b"/" for path in (*pending.roots, *(one.path for one in pending.planned)))
    named = tuple(path + b"/" for path in intent.named)
    own: list[Change] = []
    for change in changes:
        is_named = not intent.is_whole or (change.path + b"/").startswith(named)
        is_contested = (change.path + b"/").startswith(tuple(busy))
        if (other := theirs.get(change.path)) and not is_same(other.after, change.before):
            if other.is_doubtful:
                is_contested = True
            elif is_same(other.after, change.after):  # Theirs came last.
                change = replace(change, after=other.before)
                if is_same(change.before, change.after):
                    continue
            else:
                change = replace(change, before=other.after)
        own.append(replace(change, is_doubtful=True) if is_contested and not is_named else change)
    return own


def _stores_beside(store: Store) -> Iterator[Store]:
    yield store
    with contextlib.suppress(OSError):
        for name in os.listdir(parent := os.path.dirname(store.folder)):
            if (folder := f"{parent}/{name}") != store.folder:
                yield Store(os.fsencode(folder))
