"""/v1/references"""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, field_validator

from app.api.context import Admin, Cursor, Operator, PageSize, Project, Service
from app.api.http.forms import form_fields
from app.api.http.receiving import Receiving, read_json, refusing_invalid
from app.api.openapi import json_or_form_body
from app.api.schemas import Body, Page
from workers.runtime.jobs.publishing import Publication, publish, share_in
from workers.store.backends.database import Transaction
from workers.store.records.files import MAX_FILES
from workers.store.records.references import WORD, Reference, ReferenceRecord, ShownReference
from workers.store.store import Store

router = APIRouter(prefix="/v1/references", tags=["references"])

Label = Annotated[str, Path(description="`name@version`")]


class ReferenceRequest(Body):
    name: str = Field(json_schema_extra={"pattern": f"^{WORD.pattern}$"})
    version: str = Field(json_schema_extra={"pattern": f"^{WORD.pattern}$"})
    description: str = Field("", max_length=2000)
    shared: bool = False
    """With every project. Only an admin of the first project may do that."""
    files: list[str] = Field(min_length=1, max_length=MAX_FILES)
    """Ids of stored files, paths under an import directory, or other references."""

    @field_validator("name", "version")
    @classmethod
    def _is_word(cls, text: str) -> str:
        if not WORD.fullmatch(text):
            raise ValueError(
                "Use up to 64 letters, digits, dots, hyphens and underscores, with a letter or digit first"
            )
        return text


def _shown(store: Store, reference: ReferenceRecord) -> ShownReference:
    return ShownReference.model_validate(dict(reference, files=store.references.files(reference)))


@router.post(
    "",
    status_code=201,
    responses={200: {"model": ShownReference, "description": "The very same had been published"}},
    openapi_extra=json_or_form_body(ReferenceRequest, "files"),
)
async def publish_reference(
    service: Service, admin: Admin, request: Request, receiver: Receiving, response: Response
) -> ShownReference:
    """Keep files under a `name@version`, which then never stands for any others."""
    if receiver.is_form:
        fields = await receiver.form(file_fields={"files"})
        with refusing_invalid():
            body = ReferenceRequest.model_validate(form_fields(fields, {"files"}))
    else:
        body = await read_json(request, ReferenceRequest)
    if body.shared and not admin.is_operator:
        raise HTTPException(403, "only an admin of the first project may share a reference with all projects")
    files = [*map(receiver.source, body.files)]
    publication = Publication(admin, body.name, body.version, body.description, body.shared, files)
    reference, is_new = await run_in_threadpool(publish, service, publication)
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = f"{router.prefix}/{reference.label}"
    return await run_in_threadpool(_shown, service.store, reference)


@router.get("")
def list_references(
    service: Service,
    project: Project,
    name: Annotated[str | None, Query(description="Only the versions of this one")] = None,
    search: Annotated[str, Query(max_length=256, description="Words that are all in its label or description")] = "",
    cursor: Cursor = None,
    limit: PageSize = 100,
) -> Page[Reference]:
    """The project's own and the shared ones, newest first."""
    found, following = service.store.references.page(project, cursor, limit, name, search)
    return Page[Reference](items=[*found], next=following)


@router.get("/{label}")
def get_reference(service: Service, project: Project, label: Label) -> ShownReference:
    return _shown(service.store, service.store.references.get(project, label))


@router.post("/{label}/share")
def share_reference(service: Service, operator: Operator, label: Label) -> ShownReference:
    """Let every project use it. Only deleting it ends that."""
    store = service.store

    def steps(tx: Transaction) -> ReferenceRecord:
        return share_in(store, tx, operator, store.references.get(operator.project, label, tx))

    return _shown(store, store.transact(steps))


@router.delete("/{label}", status_code=204)
def delete_reference(service: Service, admin: Admin, label: Label) -> None:
    """Refused while an unfinished job needs it. Its label can afterwards be published only for the same files."""

    def steps(tx: Transaction) -> None:
        reference = service.store.references.get(admin.project, label, tx)
        if reference.project != admin.project:
            raise HTTPException(403, "only an admin of the first project may delete a shared reference")
        service.store.references.remove(tx, reference)
        service.store.audit.record(tx, admin, "reference.delete", reference.label)

    service.store.transact(steps)
