import json
import re
from pathlib import Path

import pytest

from bosun.supervisor.admin.json_schema import MEANINGS, settings_schema
from bosun.supervisor.settings.schema import Settings

DOCS = Path(__file__).parents[3] / "docs"


@pytest.fixture(scope="module")
def faults_in():
    from jsonschema.validators import validator_for  # It is slow to import.

    validator = validator_for(schema := json.loads(settings_schema()))
    validator.check_schema(schema)
    return lambda settings: [fault.message for fault in validator(schema).iter_errors(settings)]


def test_every_setting_is_described_and_in_the_manual(project):
    assert list(MEANINGS) == list(Settings.__struct_fields__)
    assert [name for name in MEANINGS if f"`{name}`" not in (DOCS / "settings.md").read_text()] == []
    assert project.bosun("schema").out == settings_schema()


def test_the_examples_in_the_manual_fit_the_schema(faults_in):
    blocks = (
        block
        for page in DOCS.glob("*.md")
        for block in re.findall(r"(?s)```json\n(.*?)```", page.read_text())
    )
    examples = [one for one in map(json.loads, blocks) if any(key in one for key in MEANINGS)]
    assert len(examples) > 3
    for example in examples:
        assert faults_in({"$schema": "x", **example}) == []


@pytest.mark.parametrize("wrong", [{"modle": "m"}, {"sandbox": "on"}, {"mcp_servers": {"a": {"args": "x"}}}])
def test_mistakes_do_not(faults_in, wrong):
    assert faults_in(wrong)
