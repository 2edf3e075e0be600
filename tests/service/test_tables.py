import errno
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise, repeat
from pathlib import Path
from random import Random
from unittest.mock import Mock, patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.helpers import dna
from workers.engine.output.packed_kmers import packed_column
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


@pytest.mark.parametrize("k", [1, 3, 4, 31, 32, 33, 64])
def test_packed_kmers_read_back_as_text(tmp_path, k):
    rng = Random(k)
    rows = pa.record_batch({"count": range(300), "kmer": [dna(rng, k) for _ in range(300)]})
    numbers = [
        int(kmer.ljust(64, "A").translate(str.maketrans("ACGT", "0123")), 4) for kmer in rows["kmer"].to_pylist()
    ]
    keys = np.array([divmod(number, 2**64) for number in numbers], np.uint64).T[: -(-k // 32)].copy()
    packed = rows.set_column(1, *packed_column("kmer", keys, k))
    with (
        patch.object(tables, "BATCH_BYTES", 2000),
        ThreadPoolExecutor(2) as threads,
        tables.TableWriter(Blobs(tmp_path), "attempt/table", 10**9, threads) as writer,
    ):
        writer.write(packed[:7])
        writer.write(packed[7:])
        record, content, checksums = writer.finish()
    assert pa.types.is_struct(pa.ipc.open_stream(content).schema.field("kmer").type)
    reader = tables.TableReader(record, lambda start, stop: content[start:stop], checksums, rows.schema)
    assert pa.concat_batches(reader.rows(5, 290)).equals(rows[5:295], check_metadata=True)
    assert pa.concat_batches(reader.rows(columns=[1])) == rows.select(["kmer"])
    assert pa.concat_batches(reader.take([np.array([2, 299])])) == rows.take([2, 299])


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
