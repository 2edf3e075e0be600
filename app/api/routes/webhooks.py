"""The secret that signs a project's callbacks, and the log of their delivery."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from app.api.context import Admin, Caller, Cursor, PageSize, Project, Service
from app.api.schemas import Page
from workers.store.backends.database import Transaction
from workers.store.records import Model
from workers.store.records.deliveries import Delivery

router = APIRouter(prefix="/v1", tags=["webhooks"])


class WebhookSecret(Model):
    secret: str
    """As any Standard Webhooks library takes it."""


@router.get("/webhook-secret")
def get_webhook_secret(service: Service, caller: Caller, response: Response) -> WebhookSecret:
    if caller.role == "read":
        raise HTTPException(403, "a key that may only read cannot have the secret, with which it could sign")
    service.store.audit.record_now(caller, "webhook-secret.read", caller.project)
    response.headers["Cache-Control"] = "no-store"
    return WebhookSecret(secret=service.store.projects.webhook_secret(caller.project))


@router.post("/webhook-secret")
def replace_webhook_secret(service: Service, admin: Admin) -> WebhookSecret:
    """The new secret signs every attempt from now on."""

    def steps(tx: Transaction) -> str:
        service.store.audit.record(tx, admin, "webhook-secret.replace", admin.project)
        return service.store.projects.replace_webhook_secret(tx, admin.project)

    return WebhookSecret(secret=service.store.transact(steps))


@router.get("/webhook-deliveries")
def list_deliveries(
    service: Service,
    project: Project,
    subject: Annotated[str | None, Query(description="The id of a job or batch")] = None,
    cursor: Cursor = None,
    limit: PageSize = 100,
) -> Page[Delivery]:
    """Each callback with its attempts, newest first."""
    deliveries, following = service.store.deliveries.page(project, cursor, limit, subject)
    return Page[Delivery](items=[*deliveries], next=following)
