"""A batch: its samples' jobs, its tables and its repairs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Self, Unpack

from seqwarp.connection import submission
from seqwarp.endings import EXPORT_FORMATS
from seqwarp.errors import JobError
from seqwarp.jobs import Job
from seqwarp.sources import Sources, sort_out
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
        samples: str | Iterable[str] = (),
        *,
        statuses: Iterable[Literal["failed", "cancelled"]] = (),
        replace: Sources = (),
        files: Mapping[str, Sources] | None = None,
        reason: str | None = None,
        callback_url: str | None = None,
        idempotency_key: str | None = None,
    ) -> Self:
        """Queue samples again: those that any argument names, or else all that failed or were cancelled.

        Each file in `replace` takes the place of a sample's file of the same name. `files` gives samples all theirs.
        """
        roles = sort_out({"replace": replace})
        for sample, own in (files or {}).items():
            roles |= sort_out({f"files.{sample}": own})
        with Uploader(self._connection, remember_all=bool(idempotency_key)) as uploader:
            ids = uploader.send(roles)
            body = {
                "samples": [samples] if isinstance(samples, str) else [*samples],
                "statuses": [*statuses],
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
