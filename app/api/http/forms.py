"""A form's fields, in the shape of the same request's JSON."""

from collections.abc import Container, Iterable
from typing import Any

from pydantic_core import from_json

from workers.store.errors import InvalidRequestError
from workers.store.input.uploads import Upload


def form_fields(fields: Iterable[tuple[str, str | Upload]], repeating: Container[str]) -> dict[str, Any]:
    """By name, with a list for those that may repeat. A file's id stands for it."""
    body: dict[str, Any] = {}
    for field, value in fields:
        text = value.id if isinstance(value, Upload) else value
        if field in repeating:
            body.setdefault(field, []).append(text)
        elif field in body:
            raise InvalidRequestError(f"the form has {field!r} more than once")
        else:
            body[field] = text
    return body


def form_as_json(
    fields: Iterable[tuple[str, str | Upload]], roles: Container[str], options: Container[str]
) -> dict[str, Any]:
    """A role's part is a file, or names one. A field that is neither a role nor an option is a parameter."""
    body: dict[str, Any] = {"inputs": {}, "params": {}}
    for field, value in form_fields(fields, roles).items():
        (body["inputs"] if field in roles else body if field in options else body["params"])[field] = value
    try:
        body["metadata"] = from_json(body.get("metadata", "{}"))
    except ValueError as error:
        raise InvalidRequestError(f"metadata is not JSON: {error}") from error
    return body
