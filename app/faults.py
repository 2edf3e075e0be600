"""Pydantic's complaints, without its jargon."""

from collections.abc import Mapping
from typing import Any


def cause(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "extra_forbidden":
        return "Unknown name"
    return str(fault["msg"]).removeprefix("Value error, ")


def advice(fault: Mapping[str, Any], schemas: Mapping[str, Mapping[str, Any]]) -> str:
    """For someone at a form: all that the field takes, by its JSON Schema, rather than the one rule that was broken."""
    if fault["type"] == "value_error" or not fault["loc"] or fault["loc"][0] not in schemas:
        return cause(fault)
    schema = schemas[fault["loc"][0]]
    schema = {**schema, **schema.get("anyOf", [{}])[0]}
    if "enum" in schema:
        return f"Choose from {', '.join(map(str, schema['enum']))}"
    if noun := {"integer": "a whole number", "number": "a number"}.get(schema.get("type", "")):
        example = "" if schema.get("default") in (None, schema.get("minimum")) else f", such as {schema['default']}"
        return f"Type {noun}{_bounds(schema, fault)}{example}"
    return cause(fault)


def _bounds(schema: Mapping[str, Any], fault: Mapping[str, Any]) -> str:
    """They are written as they must be typed. One that only an integer's size sets is told if it was passed."""
    if "minimum" in schema and "maximum" in schema:
        return f" from {schema['minimum']} to {schema['maximum']}"
    words = {"minimum": "of at least", "exclusiveMinimum": "above", "maximum": "of at most"}
    words |= {"exclusiveMaximum": "below"} if fault["type"] == "less_than" else {}
    return " and".join(f" {word} {schema[bound]}" for bound, word in words.items() if bound in schema)
