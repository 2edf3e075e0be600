"""/v1/kinds: what each kind of job takes and gives, from its spec."""

from typing import Any, Self

from fastapi import APIRouter, Depends

from app.api.context import authenticate
from app.api.schemas import Page
from workers.engine.formats import format_names
from workers.engine.kinds import KINDS
from workers.engine.spec import Kind, Role, Table
from workers.store.records import Model

router = APIRouter(tags=["service"], dependencies=[Depends(authenticate)])


class KindInfo(Model):
    name: str
    purpose: str
    roles: tuple[Role, ...]
    params: dict[str, Any]
    """A JSON Schema."""
    summary: dict[str, Any]
    """A JSON Schema."""
    tables: tuple[Table, ...]
    """The main table comes first."""
    formats: dict[str, list[str]]
    """For each format, the tables that come in it."""

    @classmethod
    def of(cls, kind: Kind) -> Self:
        own = {format.name: [format.table] for format in kind.formats}
        return cls(
            name=kind.name,
            purpose=kind.purpose,
            roles=kind.roles,
            params=kind.params.model_json_schema(),
            summary=kind.summary.model_json_schema(),
            tables=kind.tables,
            formats={name: own.get(name, [table.name for table in kind.tables]) for name in format_names(kind)},
        )


_KINDS = Page[KindInfo](items=[KindInfo.of(kind) for kind in KINDS.values()])


@router.get("/v1/kinds")
async def list_kinds() -> Page[KindInfo]:
    return _KINDS
