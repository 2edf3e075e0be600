"""Sending callbacks, signed as Standard Webhooks. Each arrives at least once, always under the same id."""

import asyncio
import logging
import ssl
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from functools import cache

import httpx
import redis
from standardwebhooks import Webhook

from workers import __version__
from workers.runtime.webhooks.ssrf import Guard
from workers.store.errors import InvalidRequestError
from workers.store.records import now
from workers.store.records.deliveries import Attempt, DeliveryRecord
from workers.store.store import Store

RETRY_FOR = timedelta(days=3)
ANSWER_SECONDS = 15

_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=1), timedelta(hours=1)
_CONNECT_SECONDS = 5
_LEASE_SECONDS = ANSWER_SECONDS + 5
_POLL_SECONDS = 0.1
_MAX_IN_FLIGHT = 64
"""For each project, so that one's silent receiver does not hold up another's callbacks."""

log = logging.getLogger(__name__)
logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL, and a callback's may hold a token


def after_attempt(delivery: DeliveryRecord, attempt: Attempt) -> DeliveryRecord:
    """A 2xx ends it, as does 410, the standard's way to say stop. After anything else the pause doubles."""
    status, next_attempt_at = "failed", None
    if attempt.error is None:
        status = "delivered"
    elif attempt.status != httpx.codes.GONE and attempt.at < delivery.created_at + RETRY_FOR:
        doublings = min(len(delivery.attempts), 20)
        status, next_attempt_at = "pending", attempt.at + min(_FIRST_PAUSE * 2**doublings, _LONGEST_PAUSE)
    changes = {"status": status, "next_attempt_at": next_attempt_at, "attempts": [*delivery.attempts, attempt]}
    return delivery.model_copy(update=changes)


class Sender:
    """Runs in each API process, so a slow receiver holds up no worker."""

    def __init__(self, store: Store, guard: Guard) -> None:
        self._store, self._guard = store, guard

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def _run(self) -> None:
        in_flight: dict[asyncio.Task[None], str] = {}
        async with asyncio.TaskGroup() as tasks:
            while True:
                for delivery in await self._take_due(Counter(in_flight.values())):
                    task = tasks.create_task(self.deliver(delivery))
                    in_flight[task] = delivery.project
                    task.add_done_callback(in_flight.pop)
                await asyncio.sleep(_POLL_SECONDS)

    async def deliver(self, delivery: DeliveryRecord) -> None:
        """Make one attempt. If its outcome cannot be stored, the lease runs out and it is made again."""
        try:
            secret = await asyncio.to_thread(self._store.projects.webhook_secret, delivery.project)
            outcome = after_attempt(delivery, await self._attempt(delivery, secret))
            await asyncio.to_thread(self._store.transact, lambda tx: self._store.deliveries.save(tx, outcome))
        except Exception:
            log.exception("callback %s could not be attempted", delivery.id)

    async def _take_due(self, in_flight: Counter[str]) -> list[DeliveryRecord]:
        def room(project: str) -> int:
            return _MAX_IN_FLIGHT - in_flight[project]

        try:
            return await asyncio.to_thread(self._store.deliveries.take_due, room, _LEASE_SECONDS)
        except redis.RedisError:
            return []

    async def _attempt(self, delivery: DeliveryRecord, secret: str) -> Attempt:
        at = now()
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                status = await self._post(httpx.URL(delivery.url), _headers(delivery, secret, at), delivery.body)
        except TimeoutError:
            return Attempt(at=at, error=f"no answer in {ANSWER_SECONDS} seconds")
        except (InvalidRequestError, httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            return Attempt(at=at, error=str(error) or type(error).__name__)
        if httpx.codes.is_success(status):
            return Attempt(at=at, status=status)
        remark = "; redirects are not followed" if httpx.codes.is_redirect(status) else ""
        return Attempt(at=at, status=status, error=f"the receiver answered {status}{remark}")

    async def _post(self, url: httpx.URL, headers: dict[str, str], body: str) -> int:
        """Connect to an address that was checked, rather than to the name, which could resolve otherwise by then."""
        *others, last = await self._guard.addresses(url)
        async with httpx.AsyncClient(
            headers=headers | {"Host": url.netloc.decode()},
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            verify=await asyncio.to_thread(_trusted_authorities),
            trust_env=False,  # a proxy would resolve the name itself
        ) as client:

            async def post_to(address: str) -> int:
                target, tls = url.copy_with(host=address), {"sni_hostname": url.raw_host.decode()}
                async with client.stream("POST", target, content=body, extensions=tls) as response:
                    return response.status_code

            for address in others:
                try:
                    return await post_to(address)
                except (httpx.ConnectError, httpx.ConnectTimeout):
                    continue
            return await post_to(last)


def _headers(delivery: DeliveryRecord, secret: str, at: datetime) -> dict[str, str]:
    return {
        "Content-Type": "application/json",
        "User-Agent": f"seqwarp/{__version__}",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Webhook(secret).sign(delivery.id, at, delivery.body),
    }


@cache
def _trusted_authorities() -> ssl.SSLContext:
    """The host's own, which include an institute's."""
    return ssl.create_default_context()
