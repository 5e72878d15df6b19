import pytest

from bosun.supervisor.shell_analysis.analysis import inspect_command


class Bench:
    """A made-up home and workspace. Commands are only inspected here, never run."""

    def __init__(self, base):
        self.home, self.work = base / "home", base / "work"
        for name in ("a.py", "b.py", ".env", "sub/c.txt", "odd/-o", "../home/.aws/credentials"):
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            (self.work / name).touch()
        (self.work / "link").symlink_to(self.home / ".aws")
        self.env = {"HOME": str(self.home), "TMPDIR": "/tmp", "TOKEN": "made-up", "http_proxy": "made-up"}

    def inspect(self, command):
        return inspect_command(command, self.work, self.env)

    def all(self, command, field):
        script = self.inspect(command)
        assert not script.unparsed
        return [value for part in script.parts for value in getattr(part, field)]

    def any(self, command, field):
        script = self.inspect(command)
        assert not script.unparsed
        return next(filter(None, (getattr(part, field) for part in script.parts)), None)

    def paths(self, names):
        return {self.home / name[2:] if name[0] == "~" else self.work / name for name in names.split()}


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("shell").resolve())
