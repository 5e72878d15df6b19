"""A copy of bosun's source, as a repository that it can be installed from."""

import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).parents[2]


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def copy_of_the_source(folder):
    left_out = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "tests")
    shutil.copytree(SOURCE, folder, ignore=left_out)
    run("git", "init", cwd=folder)
    commit(folder)
    return folder


def commit(folder):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
    run("git", "add", "-A", cwd=folder)
    run("git", *identity, "commit", "-m", "All", cwd=folder)
