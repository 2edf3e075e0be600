"""What jobs and batches share: waiting, cancelling and drawing."""

import math
import time
from abc import abstractmethod
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from seqwarp.connection import STALL_SECONDS, Retries, log
from seqwarp.endings import Picture, choose_picture
from seqwarp.errors import Error
from seqwarp.paths import StrPath, check_output, write_whole
from seqwarp.resource import Resource

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Theme = Literal["light", "dark"]

_PROGRESS_SECONDS = 0.5
_CANCEL_SECONDS = 10


class Work(Resource):
    _shown = ("id", "kind", "status")
    _told: set[str] = set()  # noqa: RUF012, as pydantic copies it

    kind: str
    status: Status
    progress: float
    """From 0 to 1."""
    params: dict[str, Any]
    metadata: dict[str, Any]
    references: dict[str, list[str]] = {}  # noqa: RUF012
    """For each role that took any, each `name@version`."""
    warnings: list[str]
    callback_url: str | None
    requested_device: str
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.finished_at is not None

    def refresh(self) -> Self:
        """Bring its fields up to date."""
        return self._update("GET")

    def cancel(self) -> Self:
        return self._update("POST", "/cancel", timeout=STALL_SECONDS)

    def wait(self, timeout: float | None = None, *, check: bool = True, cancel: bool = False) -> Self:
        """Until it has ended, even if the server restarts meanwhile. Its warnings are logged.

        After `timeout` seconds this raises TimeoutError. With `check`, it raises unless the work succeeded.
        With `cancel`, a timeout or Ctrl-C also cancels the work.
        """
        try:
            self._follow(math.inf if timeout is None else timeout)
        except (KeyboardInterrupt, TimeoutError):
            if cancel:
                with suppress(Error):  # it may have ended just now
                    self._update("POST", "/cancel", timeout=_CANCEL_SECONDS)
            raise
        self._warn(*self.warnings)
        return self.raise_for_status() if check else self

    @abstractmethod
    def raise_for_status(self) -> Self:
        """Raise the cause, unless it has succeeded."""

    def plot(self, format: Picture = "svg", *, theme: Theme = "light", region: str | None = None) -> bytes:
        """Its picture, or that of a `region` of it."""
        view = {"format": format, "theme": theme, "region": region}
        return self._connection.request("GET", f"{self._route}/plot", params=view).content

    def save_plot(self, path: StrPath, *, theme: Theme = "light", region: str | None = None) -> Path:
        """Write its picture to `path`, which ends in `.svg` or `.png`."""
        check_output(path := Path(path))
        write_whole(path, [self.plot(choose_picture(path), theme=theme, region=region)])
        return path

    @property
    def _name(self) -> str:
        return f"{type(self).__name__.lower()} {self.id}"

    def _follow(self, timeout: float = math.inf) -> None:
        deadline = time.monotonic() + timeout
        retries = Retries(self._name, "it may still be running: ask for it by its id later")
        progress, label = self._connection.progress, self._name.capitalize()
        progress(label, 0)
        while not self.ended:
            seconds = max(min(_PROGRESS_SECONDS, deadline - time.monotonic()), 0)
            with retries.attempt():
                self._update("GET", params={"wait": seconds}, timeout=STALL_SECONDS)
                retries.renew()
            if self.ended:
                break
            progress(label, min(self.progress, 0.999))
            if stuck := getattr(self, "stuck", None):
                self._warn(f"{self._name} is waiting: {stuck}")
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{self._name} is still {self.status}")
        progress(label, 1)

    def _warn(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._told:
                self._told.add(warning)
                log.warning("%s", warning)
