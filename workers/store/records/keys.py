"""Who may do what: keys without their secrets, projects, and the log of what keys did."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from workers.store.records import Model, Project, new_id, now

FIRST_PROJECT = "default"

Role = Literal["read", "submit", "admin"]


class Key(Model):
    id: str = Field(default_factory=new_id)
    project: Project
    role: Role
    name: str | None = None
    """Who or what holds it."""
    created_at: datetime = Field(default_factory=now)
    revoked_at: datetime | None = None

    @property
    def is_operator(self) -> bool:
        """The first project's admins run the service. Those of another manage only their own project."""
        return self.role == "admin" and self.project == FIRST_PROJECT


class AuditEntry(Model):
    id: str = Field(default_factory=new_id)
    at: datetime = Field(default_factory=now)
    key: str
    """The id of the key that acted."""
    action: str
    target: str
    """The id or name of what it acted on."""
    detail: str | None = None
