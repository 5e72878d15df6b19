"""Against a real model. Set BOSUN_TEST_BASE_URL and BOSUN_TEST_MODEL, and BOSUN_TEST_KEY if it needs one."""

import os

import pytest

URL = os.environ.get("BOSUN_TEST_BASE_URL")


@pytest.mark.skipif(not URL, reason="set BOSUN_TEST_BASE_URL to a model server's address")
@pytest.mark.timeout(900)
def test_a_real_model_writes_a_file(project):
    project.configure(base_url=URL, model=os.environ.get("BOSUN_TEST_MODEL", "local"), max_steps=6)
    project.env["CUSTOM_API_KEY"] = os.environ.get("BOSUN_TEST_KEY", "")
    task = "Use write_file to create hello.txt containing hi"
    process = project.start("run", "--permission-mode", "auto", task)
    answer, progress = process.communicate()
    assert process.returncode == 0 and answer.strip(), progress
    assert (project / "hello.txt").read_text().strip() == "hi"
