"""What is stored. Users see the base classes, such as `PublicJob`; each `...Record` adds what only we need."""

import hashlib
import secrets
import time
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Hardware = Literal["gpu", "cpu"]
Project = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]


def new_id() -> str:
    """Ids sort by age, so an index needs no other order and an id can be a cursor."""
    return id_bound(time.time()) + secrets.token_hex(5)


def derived_id(*parts: str) -> str:
    """The same for the same parts. It tells no age, so it suits no index."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


def id_bound(timestamp: float) -> str:
    """The ids that were made before this time sort below it."""
    return f"{round(timestamp * 10**6):014x}"


def now() -> datetime:
    return datetime.now(UTC)


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )
