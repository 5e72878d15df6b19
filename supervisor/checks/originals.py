"""Putting a worktree's tests back as they were, so that work is not judged by tests that it has weakened."""

import os
import re
from pathlib import Path

from ..git.plumbing import Plumbing

_TEST = re.compile(
    r"(?:^|/)(?:(?i:tests?|specs?|__tests__|__snapshots__|testdata|fixtures|e2e)/"
    r"|test_[^/]*$|tests?\.\w+$|[^/]*(?:[._-](?:test|spec)|Tests?)\.\w+$)"
)
# A new one of these can switch tests off too.
_TEST_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|noxfile\.py|(?:GNUm|[Mm])akefile|[Jj]ustfile"
    r"|(?:jest|vitest|playwright)\.config\.\w+|\.mocharc\.\w+|\.rspec|phpunit\.xml)$"
)
# Tests proper, as against the data and the Python subagents beside them, which an original test may need.
_TEST_CODE = re.compile(
    r"(?:^|/)(?:test_[^/]*|tests?|[^/]*(?:[._-](?:test|spec)|Tests?))\.(?:py|go|rb|php|java|kt|cs|exs)$"
    r"|\.(?:[cm]?[jt]sx?|rs|sh|bats)$"
)
_TEST_DATA = re.compile(r"(?i)(?:^|/)(?:testdata|fixtures)/")
_MANIFEST = re.compile(r"(?:^|/)(?:pyproject\.toml|setup\.cfg|package\.json)$")
_RUST_TESTS = re.compile(rb"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{(?s:.*?)^\}")


async def restore_tests(git: Plumbing, base: str, tree: str, command: str) -> list[str]:
    """Gives the files that differed. If any did, added tests go too, since they may rely on those."""
    fields = await git.names("diff-tree", "-r", "-z", "--no-renames", "--name-status", base, tree)
    statuses = dict(zip(fields[1::2], fields[::2], strict=True))
    scripts = {os.path.normpath(name) for name in re.findall(r"[\w./-]+\.(?:ba)?sh\b|\./\S+", command)}
    added = [name for name, status in statuses.items() if status == "A" and _TEST_SETTINGS.search(name)]
    changed = [
        name
        for name, status in statuses.items()
        if status != "A"
        and (name in scripts or any(one.search(name) for one in (_TEST, _TEST_SETTINGS, _MANIFEST)))
    ]
    top = git.repository.top
    for name in added:
        (top / name).unlink(missing_ok=True)
    await git.run("read-tree", base)
    await git.feed(changed, "checkout-index", "--force")
    rust = [name for name, status in statuses.items() if status == "M" and name.endswith(".rs")]
    inline = [
        name
        for name in rust
        if _restore_rust_tests(top / name, await git.run("cat-file", "blob", f"{base}:{name}"))
    ]
    restored = [*added, *changed, *inline]
    for name, status in statuses.items() if restored else ():
        if status == "A" and _is_test_code(name) and name not in scripts:
            (top / name).unlink(missing_ok=True)
    return restored


def _is_test_code(name: str) -> bool:
    return bool(_TEST.search(name) and _TEST_CODE.search(name) and not _TEST_DATA.search(name))


def _restore_rust_tests(path: Path, original: bytes) -> bool:
    """They stand in the same file as the code."""
    if path.is_symlink() or (tests := _RUST_TESTS.findall(original)) == _RUST_TESTS.findall(
        now := path.read_bytes()
    ):
        return False
    path.write_bytes(b"\n".join([_RUST_TESTS.sub(b"", now), *tests]))
    return True
