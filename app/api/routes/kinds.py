"""/v1/kinds: what each kind of job takes and gives, from its spec."""

from pkgutil import resolve_name
from typing import Any, Self

from fastapi import APIRouter, Depends

from app.api.context import authenticate
from app.api.schemas import Page
from workers.engine.contract.spec import Kind, Question, Role, Survey, Table
from workers.engine.kinds import KINDS
from workers.engine.kinds.questions import QUESTIONS
from workers.engine.output.renderings import format_names
from workers.store.errors import NotFoundError
from workers.store.records import Model

router = APIRouter(tags=["service"], dependencies=[Depends(authenticate)])


class PlotInfo(Model):
    description: str
    region: str | None
    """How to name a part of the result to draw, if it can draw one."""
    row_region: str | None
    """The region that shows a row of the main table, with its columns in braces."""
    region_column: str | None
    """A column of the main table whose values are regions, so that they can be listed."""


class KindInfo(Model):
    name: str
    purpose: str
    uses: str
    questions: list[Question]
    """Some that it answers, each with the parameters that do so."""
    roles: tuple[Role, ...]
    params: dict[str, Any]
    """A JSON Schema."""
    main_params: tuple[str, ...]
    """Those that a form shows unfolded."""
    summary: dict[str, Any]
    """A JSON Schema."""
    headline: tuple[str, ...]
    """The summary's figures that say the most, best first."""
    sample_size: tuple[str, ...]
    """The summary's figures that measure the first role's files. If the first is 0, they held no reads."""
    tables: tuple[Table, ...]
    """The main table comes first."""
    formats: dict[str, list[str]]
    """For each format, the tables that come in it."""
    needs: dict[str, tuple[str, ...]]
    """For each of the kind's own formats, the boolean parameters without which it cannot be written."""
    ordered: list[str]
    """The formats that have an order of their own, and cannot be sorted."""
    plot: PlotInfo
    survey: Survey | None
    """Given, a batch has findings, a matrix and a plot."""
    outputs: str | None
    """What is in them, if it gives back a file for each of the first role's."""

    @classmethod
    def of(cls, kind: Kind) -> Self:
        own = {format.name: [format.table] for format in kind.formats}
        return cls(
            name=kind.name,
            purpose=kind.purpose,
            uses=kind.uses,
            questions=[question for question in QUESTIONS if question.kind == kind.name],
            roles=kind.roles,
            params=kind.params.model_json_schema(),
            main_params=kind.main_params,
            summary=kind.summary.model_json_schema(),
            headline=kind.headline,
            sample_size=kind.sample_size,
            tables=kind.tables,
            formats={name: own.get(name, [table.name for table in kind.tables]) for name in format_names(kind)},
            needs={format.name: format.needs for format in kind.formats},
            ordered=[format.name for format in kind.formats if format.ordered],
            plot=PlotInfo.model_validate(kind.plot, from_attributes=True),
            survey=kind.survey,
            outputs=kind.outputs,
        )


class ExampleJob(Model):
    description: str
    params: dict[str, Any]
    files: dict[str, dict[str, str]]
    """For each role, the text of its files by name."""


_KINDS = Page[KindInfo](items=[KindInfo.of(kind) for kind in KINDS.values()])


@router.get("/v1/kinds")
async def list_kinds() -> Page[KindInfo]:
    return _KINDS


@router.get("/v1/kinds/{kind}/example")
def get_example(kind: str) -> ExampleJob:
    """A small job to try, on synthetic files."""
    if kind not in KINDS:
        raise NotFoundError(f"there is no example of {kind[:64]!r}; choose from {', '.join(KINDS)}")
    example = KINDS[kind].example
    params = example.params.model_dump(mode="json")
    return ExampleJob(description=example.description, params=params, files=resolve_name(example.maker)())
