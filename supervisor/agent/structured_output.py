"""Structured output: a final answer that has to fit a JSON Schema.

jsonschema is slow to load, so only such a turn does.
"""

import itertools
import re
from typing import TYPE_CHECKING, Any

import msgspec

from ...protocol.system.alarm import TimeIsUp, alarm_after
from ...protocol.text import headline
from ..errors import UsageError

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

MAX_TRIES = 4
MAX_SCHEMA_BYTES = 2**17
_MAX_FAULTS = 10
_CHECKING_S = 2
_FENCED = re.compile(r"^```\w*\n(.*?)\n```[ \t]*$", re.DOTALL | re.MULTILINE)


def output_instruction(schema: str) -> str:
    wish = "The last reply of this turn must be one JSON value and nothing else. It must fit this JSON Schema"
    return f"{wish}:\n{schema}" if schema else ""


class OutputSchema:
    def __init__(self, text: str | bytes, name: str = "The output schema") -> None:
        if len(text) > MAX_SCHEMA_BYTES:
            raise UsageError(f"{name} is over the limit of 128 KiB for a schema.")
        try:
            schema = msgspec.json.decode(text, type=dict[str, Any] | bool)
            self._validator = _validator_of(schema, name)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise UsageError(f"{name} must be one JSON object, in UTF-8: {error}.") from None
        except RecursionError:
            raise UsageError(f"{name} is nested too deeply, or refers to itself without end.") from None
        self.text = msgspec.json.encode(schema).decode()

    def read(self, answer: str) -> tuple[str | None, str]:
        """The value as compact JSON, or what is wrong. Models like to fence JSON, so that is no fault."""
        try:
            value = msgspec.json.decode([answer, *_FENCED.findall(answer)][-1])
            with alarm_after(_CHECKING_S):
                errors = list(itertools.islice(self._validator.iter_errors(value), _MAX_FAULTS))
        except TimeIsUp:
            return None, f"It could not be checked in {_CHECKING_S} s. It probably misses a pattern."
        except msgspec.DecodeError as error:
            return None, f"It is not JSON: {error}."
        except RecursionError:
            return None, "It is nested too deeply."
        faults = "\n".join(f"{error.json_path}: {headline(error.message, 300)}" for error in errors)
        return (None, faults) if faults else (msgspec.json.encode(value).decode(), "")


def _validator_of(schema: Any, name: str) -> "Validator":
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from jsonschema_specifications import REGISTRY  # It fetches nothing, as the default one would.
    from referencing import Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    names_a_draft = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
    kind = validator_for(schema, Draft202012Validator) if names_a_draft else Draft202012Validator
    try:
        kind.check_schema(schema)
        root = Resource.from_contents(schema, DRAFT202012)
        pending = [(root, REGISTRY.resolver_with_root(root))]
        for resource, resolver in pending:
            fields = resource.contents if isinstance(resource.contents, dict) else {}
            for reference in (fields[key] for key in ("$ref", "$dynamicRef") if key in fields):
                if not (
                    isinstance(reference, str)
                    and isinstance(resolver.lookup(reference).contents, dict | bool)
                ):
                    raise UsageError(f"{name} refers to {reference}, which is no schema.")
            pending += ((one, resolver.in_subresource(one)) for one in resource.subresources())
    except SchemaError as error:
        raise UsageError(
            f"{name} is no JSON Schema: at {error.json_path}, {headline(error.message, 200)}."
        ) from None
    except Unresolvable as error:
        raise UsageError(
            f"{name} refers to {error.ref or 'something'}, which is not in it. Put that under $defs."
        ) from None
    validator = kind(schema, registry=REGISTRY, format_checker=kind.FORMAT_CHECKER)
    validator.is_valid(None)  # A reference that only leads back to itself shows here.
    return validator
