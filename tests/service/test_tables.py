import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from workers.store.backends.blobs import Blobs
from workers.store.output import tables


@settings(deadline=None)
@given(
    names=st.lists(st.text(max_size=40), max_size=120),
    cuts=st.sets(st.integers(0, 120)),
    batch_bytes=st.integers(1, 500),
    room=st.sampled_from([-1, 2000, 10**9]),
    offset=st.integers(0, 130),
    limit=st.none() | st.integers(0, 130),
)
def test_any_page_reads_back_wherever_the_table_went(names, cuts, batch_bytes, room, offset, limit):
    rows = pa.record_batch({"name": pa.array(names, pa.string()), "row": pa.array(range(len(names)), pa.int64())})
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(2) as threads,
        patch.object(tables, "BATCH_BYTES", batch_bytes),
    ):
        blobs = Blobs(Path(folder))
        writer = tables.TableWriter(blobs, "attempt/table", room, threads)
        for start, stop in pairwise(sorted({0, len(rows)} | {cut for cut in cuts if cut < len(rows)})):
            writer.write(rows[start:stop])
        record, content, checksums = writer.finish()

        assert record.rows == len(rows)
        assert bool(record.blob) == (record.size > max(room, 0))
        read = partial(blobs.read, record.blob) if record.blob else lambda start, stop: content[start:stop]
        reader = tables.TableReader(record, read, checksums, rows.schema)
        page = [row for batch in reader.rows(offset, limit) for row in batch.to_pylist()]
    assert page == rows.to_pylist()[offset:][:limit]
