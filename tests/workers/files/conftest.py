import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from bosun.protocol.jobs import ChangeFiles, ReadPath, Replace, Replacement, Search, Seen, Write
from bosun.workers.files.dispatch import handle


class Folder:
    """A workspace on disk, and the file worker's jobs run in it."""

    def __init__(self, root):
        self.root = root

    def __truediv__(self, name):
        return self.root / name

    def raw(self, name=""):
        return os.fsencode(self.root / name)

    def put(self, name, content=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths}

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid", *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True).stdout.decode()

    def read(self, name, max_bytes=10_000, **options):
        return handle(ReadPath(self.raw(name), max_bytes, workspace=self.raw(), **options))

    def search(self, pattern=None, roots=("",), max_bytes=30_000, **options):
        roots = tuple(map(self.raw, roots))
        return handle(Search(roots, max_bytes, pattern=pattern, workspace=self.raw(), **options)).text

    def change(self, *changes, dry_run=False):
        return handle(ChangeFiles(changes, dry_run, workspace=self.raw()))

    def replace(self, name, old, new, everywhere=False, encoding=None):
        return self.change(Replace(self.raw(name), (Replacement(old, new, everywhere),), encoding))

    def overwrite(self, name, content, encoding=None, dry_run=False):
        read = self.read(name, encoding=encoding)
        seen = Seen(read.digest, (read.lines,), read.encoding)
        return self.change(Write(self.raw(name), content, seen), dry_run=dry_run)


@pytest.fixture(scope="module", autouse=True)
def empty_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
            patch.delenv(name)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        yield


@pytest.fixture(scope="module")
def new_folder(tmp_path_factory):
    """For property tests, which need a fresh workspace for each example."""
    parent = tmp_path_factory.mktemp("workspaces")
    return lambda: Folder(Path(tempfile.mkdtemp(dir=parent)).resolve())


@pytest.fixture
def folder(new_folder):
    return new_folder()
