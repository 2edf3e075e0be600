"""What FastAPI cannot work out for itself: bodies that routes stream, in and out, and errors."""

import json
import re
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from app.api.http.problems import MEDIA_TYPE, Problem
from app.api.job_requests import BATCH_MODELS, JOB_MODELS, JobOptions
from workers.engine.contract.spec import Kind
from workers.engine.kinds import KINDS
from workers.engine.output.renderings import COMMON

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


def json_or_form_body(model: type[BaseModel], files: str) -> Schema:
    """In a form, the field `files` may have files as its parts."""
    schema = model.model_json_schema()
    parts = {"type": "array", "items": BINARY, "description": schema["properties"][files]["description"]}
    flat = {name: each for name, each in schema["properties"].items() if each.get("type") != "object"}
    form = {"type": "object", "properties": flat | {files: parts}, "required": schema.get("required", [])}
    return request_body({"application/json": schema, "multipart/form-data": form})


def submission_body(kind: Kind) -> Schema:
    roles = {role.name: {"type": "array", "items": BINARY, "description": role.description} for role in kind.roles}
    params = kind.params.model_json_schema(ref_template=_REFERENCE)
    form = {
        "type": "object",
        "properties": roles | params["properties"] | _FORM_OPTIONS,
        "required": [*(role.name for role in kind.roles if not role.optional), *params.get("required", ())],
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
        "from_batch": {"type": "string"},
        "files": {"type": "array", "items": BINARY},
        **_FORM_OPTIONS,
    },
    "required": ["kind"],
}
BATCH_BODY = request_body(
    {"application/json": {"oneOf": [*map(_reference, BATCH_MODELS.values())]}, "multipart/form-data": _BATCH_FORM}
)


def _download(*media_types: str) -> Schema:
    """Generators decode an answer by its first media type, so that one leaves the bytes as they are."""
    return {name.partition(";")[0]: {"schema": BINARY} for name in ("application/octet-stream", *media_types)}


_EVENTS = {"type": "string", "description": "Server-sent events. The data of each is a Job, as JSON"}
_MARKS = {"$ref": _REFERENCE.format(model="Marks")}
_PICTURE = _download("image/svg+xml", "image/png") | {"application/json": {"schema": _MARKS}}
_STREAMED_ANSWERS = {
    "/v1/jobs/{job_id}/result": _download(*COMMON.values(), "text/plain"),
    "/v1/jobs/{job_id}/plot": _PICTURE,
    "/v1/jobs/{job_id}/events": {"text/event-stream": {"schema": _EVENTS}},  # FastAPI's `itemSchema` is from 3.2
    "/v1/files/{file_id}/content": _download(),
    "/v1/batches/{batch_id}/export": _download(*COMMON.values()),
    "/v1/batches/{batch_id}/findings": _download(*COMMON.values()),
    "/v1/batches/{batch_id}/matrix": _download(*COMMON.values()),
    "/v1/batches/{batch_id}/plot": _PICTURE,
}

_PUBLISHED_NAMES = {
    "File": "StoredFile",  # generated clients have a File of their own, for bytes
    "JobResponse": "Job",
    "Page[JobResponse]": "Page[Job]",
    "PublicBatch": "Batch",
    "Page[PublicBatch]": "Page[Batch]",
}
"""Schemas whose titles in the document are not the names of their classes."""


def complete_document(app: FastAPI) -> None:
    """Add the streamed answers, and the schemas that the references above point to. FastAPI caches the document."""
    for path, content in _STREAMED_ANSWERS.items():
        app.openapi()["paths"][path]["get"]["responses"]["200"]["content"] = content
    components = app.openapi()["components"]["schemas"]
    models: list[type[BaseModel]] = [Problem, *JOB_MODELS.values(), *BATCH_MODELS.values()]
    for model in models:
        schema = model.model_json_schema(ref_template=_REFERENCE)
        components |= schema.pop("$defs", {}) | {model.__name__: schema}
    for name, title in _PUBLISHED_NAMES.items():
        _rename_schema(app, name, title)


def _rename_schema(app: FastAPI, name: str, title: str) -> None:
    old, new = (re.sub(r"\W", "_", each) for each in (name, title))
    components = app.openapi()["components"]["schemas"]
    components[new] = components.pop(old) | {"title": title}
    old, new = (json.dumps(_REFERENCE.format(model=key)) for key in (old, new))
    app.openapi_schema = json.loads(json.dumps(app.openapi()).replace(old, new))
