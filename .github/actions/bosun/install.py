"""Installing bosun in an environment of its own, unless BOSUN_BIN names one."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from runner import commands_off, fail, given, set_outputs


def source() -> str:
    if not (wanted := given("install")):
        return str(Path(__file__).parents[3])
    if "://" in wanted:
        return wanted
    if os.path.exists(wanted):
        return os.path.abspath(wanted)
    if not (re.fullmatch(r"\w[\w./-]*", wanted) and given("repository")):
        fail(f"install must be a tag or a commit, a git URL, a folder or a wheel, not {wanted!r}.")
    return f"git+{os.environ['GITHUB_SERVER_URL']}/{given('repository')}@{wanted}"


def main() -> None:
    if not (program := os.environ.get("BOSUN_BIN")):
        wanted, place = source(), Path(tempfile.mkdtemp(prefix="bosun-", dir=os.environ["RUNNER_TEMP"]))
        steps = (
            [sys.executable, "-I", "-m", "venv", place],
            [place / "bin/python", "-I", "-m", "pip", "install", "-q", "--", wanted],
        )
        with commands_off():
            has_failed = any(
                subprocess.run(argv, cwd=place, stderr=subprocess.STDOUT).returncode for argv in steps
            )
        if has_failed:
            fail("bosun could not be installed. pip's output is above.")
        program = str(place / "bin/bosun")
    set_outputs({"program": os.path.abspath(program) if os.sep in program else program})


main()
