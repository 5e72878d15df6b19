import functools
import os

import pytest

from support.landing import make_worktree

_OLDER = os.environ.get("BOSUN_TEST_OLDER_GIT")


@pytest.fixture(params=["", *filter(None, [_OLDER])], ids=lambda folder: "older" if folder else "installed")
def any_git(request, project):
    project.env["PATH"] = os.pathsep.join(filter(None, [request.param, project.env["PATH"]]))


@pytest.fixture
def side(project):
    return functools.partial(make_worktree, project)
