"""/v1/keys, /v1/projects and /v1/audit."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi import Path as PathParameter
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app.api.context import Admin, Caller, Cursor, Operator, PageSize, Service
from app.api.http.receiving import read_json
from app.api.openapi import json_body
from app.api.schemas import Body, Page
from workers.settings import ImportDir
from workers.store.access.keys import new_secret
from workers.store.backends.database import Transaction
from workers.store.errors import no_such
from workers.store.records import Model, Project
from workers.store.records.keys import AuditEntry, Key, Role

router = APIRouter(prefix="/v1", tags=["access"])

ProjectName = Annotated[Project, PathParameter()]


class KeyRequest(Body):
    project: Project | None = None
    """By default the caller's. A new name makes a new project."""
    role: Role
    name: str | None = Field(None, max_length=255, pattern=r"^[^\x00-\x1f]*$")
    """Who or what will hold it."""


class NewKey(Key):
    key: str
    """The secret, which is shown only this once."""


class ProjectRequest(Body):
    import_dirs: list[ImportDir] = Field(max_length=256)


class ProjectInfo(Model):
    name: str
    import_dirs: list[Path]
    """Files under these can be registered in place."""


def _within_reach(caller: Key, project: str | None) -> str:
    if project not in (None, caller.project) and not caller.is_operator:
        raise HTTPException(403, "only an admin of the first project may manage other projects")
    return project or caller.project


@router.post("/keys", status_code=201, openapi_extra=json_body(KeyRequest))
async def create_key(service: Service, admin: Admin, request: Request, response: Response) -> NewKey:
    wanted, secret = await read_json(request, KeyRequest), new_secret()
    key = Key(project=_within_reach(admin, wanted.project), role=wanted.role, name=wanted.name)

    def steps(tx: Transaction) -> None:
        service.store.keys.add(tx, secret, key)
        service.store.audit.record(tx, admin, "key.create", key.id, f"{key.role} of {key.project}", key.project)

    await run_in_threadpool(service.store.transact, steps)
    response.headers["Cache-Control"] = "no-store"
    return NewKey(**dict(key), key=secret)


@router.get("/keys")
def list_keys(
    service: Service,
    admin: Admin,
    project: Annotated[Project | None, Query(description="By default all that the caller manages")] = None,
    cursor: Cursor = None,
    limit: PageSize = 100,
) -> Page[Key]:
    """Newest first, revoked ones included."""
    scope = project if admin.is_operator else _within_reach(admin, project)
    keys, following = service.store.keys.page(scope, cursor, limit)
    return Page[Key](items=keys, next=following)


@router.delete("/keys/{key_id}", status_code=204)
def revoke_key(service: Service, admin: Admin, key_id: str) -> None:
    """The key and its sessions stop working at once, and their waits, event streams and downloads end."""
    key = service.store.keys.find_by_id(key_id)
    if key is None or not (admin.is_operator or key.project == admin.project):
        raise no_such("key", key_id)

    def steps(tx: Transaction) -> None:
        service.store.keys.revoke(tx, key)
        service.store.audit.record(tx, admin, "key.revoke", key.id, project=key.project)

    if not key.revoked_at:
        service.store.transact(steps)


@router.get("/projects/{project}")
def get_project(service: Service, caller: Caller, project: ProjectName) -> ProjectInfo:
    return ProjectInfo(name=project, import_dirs=service.store.projects.import_dirs(_within_reach(caller, project)))


@router.put("/projects/{project}", openapi_extra=json_body(ProjectRequest))
async def set_project(service: Service, operator: Operator, project: ProjectName, request: Request) -> ProjectInfo:
    """For admins of the first project, since it opens the server's file system."""
    folders = (await read_json(request, ProjectRequest)).import_dirs

    def steps(tx: Transaction) -> None:
        service.store.projects.set_import_dirs(tx, project, folders)
        service.store.audit.record(tx, operator, "project.set", project, ":".join(map(str, folders)), project)

    await run_in_threadpool(service.store.transact, steps)
    return ProjectInfo(name=project, import_dirs=folders)


@router.get("/audit")
def list_audit_entries(
    service: Service,
    admin: Admin,
    project: Annotated[Project | None, Query(description="By default the caller's")] = None,
    cursor: Cursor = None,
    limit: PageSize = 100,
) -> Page[AuditEntry]:
    """Which key did what, newest first."""
    entries, following = service.store.audit.page(_within_reach(admin, project), cursor, limit)
    return Page[AuditEntry](items=entries, next=following)
