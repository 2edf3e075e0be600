"""Where `run` keeps its rows, so that a job that fails late has printed nothing like a result."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack

import pyarrow as pa

from workers.engine.contract.spec import Table
from workers.engine.output.batch_file import BatchFile
from workers.engine.output.batches import Batches

TABLE_IN_MEMORY_BYTES = 2**28


class Spool(ExitStack):
    """Keeps the given tables and drops any other."""

    def __init__(self, tables: Iterable[Table]) -> None:
        super().__init__()
        self._schemas = {table.name: table.schema for table in tables}
        self.clear()

    def clear(self) -> None:
        self.close()
        self._files = {
            name: self.enter_context(BatchFile(schema, TABLE_IN_MEMORY_BYTES)) for name, schema in self._schemas.items()
        }

    def keep(self, table: str, batch: pa.RecordBatch) -> None:
        if table in self._files:
            self._files[table].append(batch)

    def read(self, table: str, *, columns: Collection[str] = ()) -> Batches:
        return self._files[table].batches()
