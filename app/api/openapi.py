"""What FastAPI cannot work out for itself: bodies that routes stream, and errors."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from app.api.job_requests import BATCH_MODELS, JOB_MODELS, JobOptions
from app.api.problems import MEDIA_TYPE, Problem
from workers.engine.kinds import KINDS
from workers.engine.spec import Kind

Schema = dict[str, Any]

BINARY: Schema = {"type": "string", "format": "binary"}

_REFERENCE = "#/components/schemas/{model}"


def _reference(model: type) -> Schema:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


ERRORS: dict[int | str, Schema] = {
    "default": {"description": "A problem", "content": {MEDIA_TYPE: {"schema": _reference(Problem)}}}
}


_FORM_OPTIONS = {
    "metadata": {"type": "string", "contentMediaType": "application/json", "default": "{}"},
    "device": JobOptions.model_json_schema()["properties"]["device"],
    "callback_url": {"type": "string", "format": "uri"},
}


def request_body(schemas: dict[str, Schema]) -> Schema:
    content = {media_type: {"schema": schema} for media_type, schema in schemas.items()}
    return {"requestBody": {"required": True, "content": content}}


def json_body(model: type[BaseModel]) -> Schema:
    return request_body({"application/json": model.model_json_schema()})


def submission_body(kind: Kind) -> Schema:
    roles = {role.name: {"type": "array", "items": BINARY, "description": role.description} for role in kind.roles}
    params = kind.params.model_json_schema(ref_template=_REFERENCE)
    form = {
        "type": "object",
        "properties": roles | params["properties"] | _FORM_OPTIONS,
        "required": [*roles, *params.get("required", ())],
        "additionalProperties": False,
    }
    return request_body({"multipart/form-data": form, "application/json": _reference(JOB_MODELS[kind.name])})


_BATCH_FORM = {
    "type": "object",
    "description": "Each other role is a part, and each parameter a field",
    "properties": {
        "kind": {"type": "string", "enum": [*KINDS]},
        "sample_sheet": BINARY,
        "run_folder": {"type": "string"},
        "files": {"type": "array", "items": BINARY},
        **_FORM_OPTIONS,
    },
    "required": ["kind"],
}
BATCH_BODY = request_body(
    {"application/json": {"oneOf": [*map(_reference, BATCH_MODELS.values())]}, "multipart/form-data": _BATCH_FORM}
)


def add_components(app: FastAPI) -> None:
    """Define the schemas that the references above point to. FastAPI caches the document."""
    components = app.openapi()["components"]["schemas"]
    models: list[type[BaseModel]] = [Problem, *JOB_MODELS.values(), *BATCH_MODELS.values()]
    for model in models:
        schema = model.model_json_schema(ref_template=_REFERENCE)
        components |= schema.pop("$defs", {}) | {model.__name__: schema}
