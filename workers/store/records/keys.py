"""An API key, without its secret."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from workers.store.records import Model, Project, new_id, now

Role = Literal["read", "submit", "admin"]


class Key(Model):
    id: str = Field(default_factory=new_id)
    project: Project
    role: Role
    created_at: datetime = Field(default_factory=now)
