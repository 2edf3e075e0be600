"""A job's stored tables, as the engine's queries read them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from workers.engine.device.arrays import Ints
from workers.engine.output.batch_file import Scratch
from workers.engine.output.batches import Batches
from workers.store.backends.blobs import Blobs
from workers.store.backends.directory import SCRATCH
from workers.store.output.results import Results, table_schema
from workers.store.records.jobs import JobRecord


@dataclass(frozen=True)
class StoredTables:
    results: Results
    job: JobRecord

    def rows(self, table: str, offset: int = 0, limit: int | None = None, *, columns: Collection[str] = ()) -> Batches:
        return self.results.rows(self.job, table, offset, limit, self._places(table, columns))

    def take(self, table: str, numbers: Iterable[Ints], *, columns: Collection[str] = ()) -> Batches:
        return self.results.take(self.job, table, numbers, self._places(table, columns))

    def _places(self, table: str, columns: Collection[str]) -> list[int]:
        return [*map(table_schema(self.job, table).get_field_index, columns)]


def scratch_in(blobs: Blobs) -> Scratch:
    return Scratch(str(blobs.path(SCRATCH)), blobs.space.check)
