"""A callback, and how its sending has gone."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from workers.store.records import Model, Project, new_id, now


class Attempt(Model):
    at: datetime
    status: int | None = None
    """What the receiver answered."""
    error: str | None = None


class Delivery(Model):
    id: str = Field(default_factory=new_id)
    """Sent as `webhook-id`, the same in every attempt."""
    type: str
    subject: str
    """The id of the job or batch."""
    url: str
    status: Literal["pending", "delivered", "failed"] = "pending"
    attempts: list[Attempt] = Field([])
    created_at: datetime = Field(default_factory=now)
    next_attempt_at: datetime | None = Field(default_factory=now)


class DeliveryRecord(Delivery):
    project: Project
    body: str
