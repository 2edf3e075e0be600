import errno
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise, repeat
from pathlib import Path
from unittest.mock import Mock, patch

import pyarrow as pa
import pytest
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
        patch.multiple(tables, BATCH_BYTES=batch_bytes, _FLUSH_BYTES=3000),
    ):
        blobs = Blobs(Path(folder))
        with tables.TableWriter(blobs, "attempt/table", room, threads) as writer:
            for start, stop in pairwise(sorted({0, len(rows)} | {cut for cut in cuts if cut < len(rows)})):
                writer.write(rows[start:stop])
            record, content, checksums = writer.finish()

        assert record.rows == len(rows)
        assert bool(record.blob) == (record.size > max(room, 0))
        read = partial(blobs.read, record.blob) if record.blob else lambda start, stop: content[start:stop]
        reader = tables.TableReader(record, read, checksums, rows.schema)
        page = [row for batch in reader.rows(offset, limit) for row in batch.to_pylist()]
    assert page == rows.to_pylist()[offset:][:limit]


@pytest.mark.parametrize("rows", [5, 500])
def test_one_write_that_fails_fails_the_table(tmp_path, rows):
    blobs = Blobs(tmp_path)
    blobs.space.check = Mock(side_effect=chain([OSError(errno.ENOSPC, "full")], repeat(None)))
    with (
        patch.multiple(tables, BATCH_BYTES=8, _FLUSH_BYTES=0),
        ThreadPoolExecutor(2) as threads,
        pytest.raises(OSError, match="full"),
        tables.TableWriter(blobs, "attempt/table", 0, threads) as writer,
    ):
        writer.write(pa.record_batch({"row": range(rows)}))
        writer.finish()
