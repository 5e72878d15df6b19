"""Autocompletion of file and symbol names.

The index is built a slice at a time, so no key waits for a large tree.
"""

import itertools
import re
import time
import unicodedata
from collections.abc import Callable, Iterator

from ....protocol.interaction import Completion
from ....protocol.jobs import Suggest, Suggestions
from ..paths import Workspace, name_as_text
from .skipped import Skipped
from .symbols import definitions, files_of, source_texts

_SLICE_S = 0.04
_STALE_AFTER_S = 3.0  # Of not being asked: the user is typing a new name, and files may have changed.
_MAX_ENTRIES = 1_000_000
_MAX_CANDIDATES = 300
_MAX_ITEMS = 50


class _Index:
    """Entries are lines of a few long strings, which are searched far faster than a list."""

    def __init__(self) -> None:
        self._chunks: list[tuple[str, str, list[str]]] = []  # Lines in lower case and as they are; details.
        self._draft = self._chunks
        self._source: Iterator[Completion | None] | None = None
        self._asked_at = float("-inf")

    def advance(self, entries: Callable[[], Iterator[Completion | None]]) -> bool:
        """True once it is up to date. Until then, the old index answers, if there is one."""
        if self._source is None and time.monotonic() - self._asked_at > _STALE_AFTER_S:
            self._source, self._draft = (
                itertools.islice(entries(), _MAX_ENTRIES),
                [] if self._chunks else self._chunks,
            )
        self._asked_at = time.monotonic()
        if self._source is None:
            return True
        batch: list[Completion] = []
        for entry in self._source:
            batch += [entry] if entry else []
            if time.monotonic() > self._asked_at + _SLICE_S:
                break
        else:
            self._source, self._chunks = None, self._draft
        text = "".join(f"/{entry.text}\n" for entry in batch)
        folded = text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)
        self._draft.append((folded, text, [entry.detail for entry in batch if entry.detail]))
        return self._source is None

    def best(self, query: str, *, is_final: bool) -> tuple[Completion, ...]:
        query = query.lower().removeprefix("./")
        pattern = _any_spelling(query)
        found = dict.fromkeys([*self._matching(f"/{pattern}"), *self._matching(pattern)])
        if not found and query and is_final:  # Slow, and most likely the name has only not been reached yet.
            letters = [re.escape(letter) for letter in query]
            found = dict.fromkeys(self._matching(letters[0] + "".join(f"[^\n{c}]*+{c}" for c in letters[1:])))
        return tuple(sorted(found, key=lambda item: _rank(item.text.lower(), query))[:_MAX_ITEMS])

    def _matching(self, pattern: str) -> Iterator[Completion]:
        return itertools.islice(self._all_matching(re.compile(pattern)), _MAX_CANDIDATES)

    def _all_matching(self, pattern: re.Pattern[str]) -> Iterator[Completion]:
        for folded, text, details in self._chunks:
            end = 0
            while end < len(folded) and (match := pattern.search(folded, end)):
                start, end = folded.rfind("\n", 0, match.start()) + 1, folded.index("\n", match.end()) + 1
                yield Completion(
                    text[start + 1 : end - 1], details[text.count("\n", 0, start)] if details else ""
                )


_indexes: dict[tuple[object, ...], _Index] = {}


def suggest(job: Suggest, workspace: Workspace) -> Suggestions:
    index = _indexes.setdefault((job.roots, job.of_symbols), _Index())
    is_final = index.advance(lambda: (_symbols if job.of_symbols else _paths)(job, workspace))
    return Suggestions(index.best(job.query, is_final=is_final), is_final)


def _paths(job: Suggest, workspace: Workspace) -> Iterator[Completion]:
    root, folders = f"{workspace.root}/", {""}
    for path in files_of(job, workspace, Skipped(workspace)):
        name = name_as_text(path.removeprefix(root))
        if (folder := name.rpartition("/")[0]) not in folders:
            folders.add(folder)
            yield Completion(f"{folder}/")
        yield Completion(name)


def _symbols(job: Suggest, workspace: Workspace) -> Iterator[Completion | None]:
    for path, text in source_texts(job, workspace, Skipped(workspace)):
        yield from (Completion(name, f"{path}:{number}") for name, number in definitions(text))
        yield None  # A chance to stop, also among files that define nothing.


def _any_spelling(query: str) -> str:
    """A pattern for either Unicode form, and for any kind of space where one is typed."""
    forms = sorted({re.escape(unicodedata.normalize(form, query)) for form in ("NFC", "NFD")})
    return f"(?:{'|'.join(forms)})".replace(re.escape(" "), r"[^\S\n]")


def _rank(text: str, query: str) -> tuple[bool, bool, bool, int, int]:
    name = text.rstrip("/").rpartition("/")[2]
    is_hidden = text.startswith(".") and not query.startswith(".")
    return not name.startswith(query), query not in name, is_hidden, text.rstrip("/").count("/"), len(text)
