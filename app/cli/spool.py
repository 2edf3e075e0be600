"""Where `run` keeps its rows, so that a job that fails late has printed nothing like a result."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack
from tempfile import SpooledTemporaryFile

import pyarrow as pa

from workers.engine.formats import Batches
from workers.engine.spec import Table

TABLE_IN_MEMORY_BYTES = 2**28


class Spool(ExitStack):
    """Keeps the given tables and drops any other. Once a table is read, it takes no more rows."""

    def __init__(self, tables: Iterable[Table]) -> None:
        super().__init__()
        self._files, self._writers = {}, {}
        for table in tables:
            file = self.enter_context(SpooledTemporaryFile(TABLE_IN_MEMORY_BYTES))  # noqa: SIM115
            self._files[table.name], self._writers[table.name] = file, pa.ipc.new_file(file, table.schema)

    def keep(self, table: str, batch: pa.RecordBatch) -> None:
        if table in self._files:
            self._writers[table].write_batch(batch)

    def read(self, table: str, *, columns: Collection[str] = ()) -> Batches:
        if writer := self._writers.pop(table, None):
            writer.close()
        fields = [*map(pa.ipc.open_file(self._files[table]).schema.get_field_index, columns)]
        reader = pa.ipc.open_file(self._files[table], options=pa.ipc.IpcReadOptions(included_fields=fields))
        return map(reader.get_batch, range(reader.num_record_batches))
