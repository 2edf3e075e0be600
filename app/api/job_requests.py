"""What a request for a job or a batch may hold. The model for each kind derives from its spec."""

import json
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

import httpx
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    JsonValue,
    create_model,
    field_validator,
    model_validator,
)

from app.api.schemas import Body
from workers.engine.contract.spec import Kind, Params, Role
from workers.engine.kinds import KINDS
from workers.store.records.files import MAX_FILES
from workers.store.records.jobs import DeviceChoice

_MAX_METADATA_BYTES = 2**16
_MAX_METADATA_DEPTH = 16


def _depth(value: JsonValue) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _check_url(url: HttpUrl) -> HttpUrl:
    try:
        httpx.URL(str(url)).host  # noqa: B018, as it is decoded only now
    except httpx.InvalidURL as error:
        raise ValueError(error) from error
    return url


CallbackUrl = Annotated[HttpUrl, AfterValidator(_check_url)]


class JobOptions(Body):
    """What a submission of any kind may set."""

    metadata: dict[str, JsonValue] = Field({}, max_length=256)
    """Yours to use: it comes back with the job, and lists can be filtered by it."""
    device: DeviceChoice = "auto"
    """`auto` is a GPU, if the pool has any."""
    callback_url: CallbackUrl | None = None
    """Where to post a signed message when it ends."""

    @field_validator("metadata")
    @classmethod
    def _is_modest(cls, metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if _depth(metadata) > _MAX_METADATA_DEPTH:
            raise ValueError(f"It may nest at most {_MAX_METADATA_DEPTH} deep")
        if len(json.dumps(metadata, allow_nan=False)) > _MAX_METADATA_BYTES:
            raise ValueError(f"It may be at most {_MAX_METADATA_BYTES:,} bytes of JSON")
        return metadata


class JobRequest(JobOptions):
    inputs: BaseModel
    params: Params


def _file_ids(role: Role) -> Any:
    if role.optional:
        return Field([], max_length=MAX_FILES, description=role.description)
    return Field(min_length=1, max_length=MAX_FILES, description=role.description)


def _inputs_model(name: str, roles: Iterable[Role]) -> type[Body]:
    fields: dict[str, Any] = {role.name: (list[str], _file_ids(role)) for role in roles}
    return create_model(name, __base__=Body, **fields)


def _job_model(kind: Kind) -> type[JobRequest]:
    inputs = _inputs_model(f"{kind.name.title()}Inputs", kind.roles)
    return create_model(
        f"{kind.name.title()}Request",
        __base__=JobRequest,
        inputs=(inputs, Field(description="For each role, the ids of stored files, or references as `name@version`")),
        params=(kind.params, Field({}, validate_default=True)),
    )


class BatchKind(BaseModel):
    """Read first, since the rest of a batch's request depends on it."""

    model_config = ConfigDict(extra="allow")

    kind: str

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in KINDS:
            raise ValueError(f"Choose from {', '.join(KINDS)}")
        return kind


class BatchOptions(JobOptions):
    """A file is given by its id, by its absolute path under an import directory, or as a reference's `name@version`."""

    kind: str
    sample_sheet: str | None = Field(None, min_length=1)
    """By default the run folder's `SampleSheet.csv` or `RunManifest.csv`. MinKNOW's files need none."""
    run_folder: str | None = Field(None, pattern="^/")
    """Where the samples' files are, at any depth. By default the folder of a sheet that is in place."""
    files: list[str] = Field([], max_length=MAX_FILES)
    """The samples' files, instead of a run folder."""
    from_batch: str | None = Field(None, min_length=1)
    """Instead of all those, a batch that has ended and gave files back. Its samples go on with them."""

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if (has_own := bool(self.sample_sheet or self.run_folder or self.files)) and self.from_batch:
            raise ValueError("With from_batch, give no sample_sheet, run_folder or files")
        if not (has_own or self.from_batch):
            raise ValueError("Give a sample_sheet, a run_folder, the samples' files or from_batch")
        if self.files and self.run_folder:
            raise ValueError("Give either files or a run_folder")
        return self


class BatchRequest(BatchOptions, JobRequest):
    pass


def _batch_model(kind: Kind) -> type[BatchRequest]:
    inputs = _inputs_model(f"{kind.name.title()}SharedInputs", kind.roles[1:])
    optional = all(role.optional for role in kind.roles[1:])
    meaning = f"The files that every sample meets. The samples' own are the {kind.roles[0].name}"
    return create_model(
        f"{kind.name.title()}BatchRequest",
        __base__=BatchRequest,
        kind=(str, Field(json_schema_extra={"const": kind.name})),
        inputs=(inputs, Field({} if optional else ..., validate_default=True, description=meaning)),
        params=(kind.params, Field({}, validate_default=True)),
    )


class RepairRequest(Body):
    """The samples that any field names run again. If none does, all that failed or were cancelled do.
    An empty list is refused, lest it be taken for that.

    A file is given by its id, by its absolute path under an import directory, or as a reference's `name@version`.
    """

    samples: list[str] = Field(default_factory=list, min_length=1)
    """Their ids."""
    statuses: list[Literal["failed", "cancelled"]] = Field(default_factory=list, min_length=1)
    """All the samples that ended so."""
    replace: list[str] = Field(default_factory=list, min_length=1, max_length=MAX_FILES)
    """Files that each take the place of a sample's file of the same name. Its others stay."""
    files: dict[str, Annotated[list[str], Field(min_length=1, max_length=MAX_FILES)]] = Field(
        default_factory=dict, min_length=1
    )
    """By sample, all the files that it is to have. In a form, parts called `files.SAMPLE`."""
    reason: str = Field("", max_length=1000)
    """For the batch's history."""
    callback_url: CallbackUrl | None = None
    """In place of the batch's, from now on."""


JOB_MODELS = {name: _job_model(kind) for name, kind in KINDS.items()}
BATCH_MODELS = {name: _batch_model(kind) for name, kind in KINDS.items()}
