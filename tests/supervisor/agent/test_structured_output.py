import json

import pytest

from bosun.supervisor.agent.structured_output import MAX_TRIES, OutputSchema
from bosun.supervisor.errors import UsageError
from support.model import calls, says

SCHEMA = (
    '{"properties": {"n": {"$ref": "#/$defs/n"}}, "required": ["n"], "$defs": {"n": {"type": "integer"}}}'
)


@pytest.fixture
def flags(project):
    return ["--output-schema", str(project.write("schema.json", f"\ufeff{SCHEMA}\r\n"))]


def test_the_model_gets_its_errors_and_stdout_only_the_value(project, model, flags):
    model.script(says("Three."), says('{"n": "3"}'), says('Here:\n```json\n{"n": 3}\n```'))
    run = project.bosun("run", *flags, "count")
    assert (run.code, run.out) == (0, '{"n":3}\n') and "$defs" in model.requests[0].text
    assert "not JSON" in model.requests[1].text and "$.n: '3' is not of type" in model.requests[2].text


def test_an_answer_by_finish_counts(project, flags):
    assert project.task(calls("finish", summary='{"n": 1}'), flags=flags).result["output"] == {"n": 1}


def test_an_answer_that_never_fits_fails_with_nothing_on_stdout(project, model, flags):
    run = project.bosun("run", *flags, "count")
    assert (run.code, run.out, len(model.requests)) == (1, "", MAX_TRIES) and "did not fit" in run.err


@pytest.mark.parametrize(
    "schema",
    ["{", "[]", '{"type": "thing"}', '{"pattern": "("}', '{"$ref": "#"}', '{"$schema": 1}', "[" * 9999,
     " " * 2**18, '{"items": {"$ref": "#/$defs/gone"}}', '{"items": {"$ref": "other.json"}}',
     "{}".encode("utf-16"), '{"items": {"$dynamicRef": "#no"}}', '{"required": [], "$ref": "#/required"}',
     '{"$schema": "http://json-schema.org/draft-04/schema#", "$ref": 5}'],
    ids=range(14),
)  # fmt: skip
def test_a_bad_schema_is_refused(schema):
    with pytest.raises(UsageError):
        OutputSchema(schema)


@pytest.mark.parametrize("name", ["README.md", "missing.json", "."])
def test_a_bad_schema_costs_no_request(project, model, name):
    run = project.bosun("run", "--output-schema", name, "count")
    assert run.code == 2 and name in run.err and not model.requests


@pytest.mark.parametrize("value", [None, False, 0, "", [], 10**30, "\u2028"])
def test_every_json_value_is_one(value):
    output, faults = OutputSchema("true").read(json.dumps(value))
    assert (json.loads(output), faults) == (value, "")
