"""A batch: its samples' jobs, its tables and its repairs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Self, Unpack

from seqwarp.connection import submission
from seqwarp.endings import EXPORT_FORMATS
from seqwarp.errors import InputError, JobError
from seqwarp.jobs import Job
from seqwarp.sources import Sources, as_list, sort_out
from seqwarp.tables import Query, Table, as_params
from seqwarp.uploading import Uploader
from seqwarp.work import Work


class Batch(Work):
    """A job for each sample of a sheet. Its fields are those of the HTTP API. `wait` and `refresh` update them."""

    _collection = "batches"

    samples: int
    counts: dict[str, int]
    """Samples, by status."""
    no_reads: list[str]
    """The samples without reads, which are not negative."""
    repairs: int = 0

    def raise_for_status(self) -> Self:
        if self.status != "succeeded":
            missing = self.samples - self.counts["succeeded"] - self.counts["no_reads"]
            raise JobError(f"{missing} of {self.samples} samples of {self._name} did not succeed; their rows say why")
        return self

    def jobs(self) -> Iterator[Job]:
        """In the sheet's order. Each has its sample's id as `metadata["sample"]`."""
        for job in self._connection.items("/v1/jobs", {"batch": self.id, "oldest_first": True}):
            yield Job._of(self._connection, job)

    def table(self, name: Literal["export", "findings", "matrix"] = "export", **query: Unpack[Query]) -> Table:
        """A row for each sample; or for `screen`, every sample's genes, or a sample by gene matrix."""
        return Table(self._connection, f"{self._route}/{name}", as_params(query), EXPORT_FORMATS)

    def repair(
        self,
        samples: str | Iterable[str] | None = None,
        *,
        statuses: Iterable[Literal["failed", "cancelled"]] | None = None,
        replace: Sources | None = None,
        files: Mapping[str, Sources] | None = None,
        reason: str | None = None,
        callback_url: str | None = None,
        idempotency_key: str | None = None,
    ) -> Self:
        """Queue samples again: those that any argument names, or with none, all that failed or were cancelled.

        Each file in `replace` takes the place of a sample's file of the same name. `files` gives samples all theirs.
        """
        chosen = {"samples": _words(samples), "statuses": _words(statuses)}
        roles = sort_out({"replace": as_list(replace)})
        for sample, own in (files or {}).items():
            roles |= sort_out({f"files.{sample}": own})
        is_choice = any(each is not None for each in (samples, statuses, replace, files))
        if is_choice and not (files or roles["replace"] or any(chosen.values())):
            raise InputError("the choice of samples is empty; for all that failed or were cancelled, give no argument")
        with Uploader(self._connection, remember_all=bool(idempotency_key)) as uploader:
            ids = uploader.send(roles)
            body = {
                **chosen,
                "replace": ids["replace"],
                "files": {sample: ids[f"files.{sample}"] for sample in files or {}},
                "reason": reason,
                "callback_url": callback_url,
            }
            given = {name: value for name, value in body.items() if value}
            return self._update("POST", "/repairs", **submission(given, idempotency_key))

    def history(self) -> Iterator[dict[str, Any]]:
        """Its repairs, newest first, each with its `reruns`."""
        return self._connection.items(f"{self._route}/repairs", {})


def _words(given: str | Iterable[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else [*given]
