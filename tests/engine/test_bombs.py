import gzip
import random

import pytest

from tests.support.helpers import dna, read, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.input.inflate import bombs
from workers.engine.input.inflate.host import zstd

RUN = gzip.compress(b"N" * 10**7)


@pytest.fixture(autouse=True)
def scaled_down(monkeypatch):
    monkeypatch.setattr(bombs, "TELLING_BYTES", 15 * 10**6)
    monkeypatch.setattr(bombs, "HARMLESS_BYTES", 25 * 10**6)


def record(tmp_path, members):
    return saved(tmp_path, "x", gzip.compress(b">r\n") + members)


def test_a_bomb_is_refused_long_before_its_end(cpu, tmp_path):
    with pytest.raises(InputError, match="SEQWARP_MAX_INFLATION"):
        read(cpu, record(tmp_path, (RUN * 300)[:-9]))  # reading to the end would find the cut instead


@pytest.mark.parametrize(("runs", "bases", "limit"), [(2, 0, 500), (3, 0, 1100), (3, 10**6, 500)])
def test_repetitive_text_passes_if_it_is_small_or_allowed_or_among_other_text(cpu, tmp_path, runs, bases, limit):
    file = record(tmp_path, RUN + gzip.compress(dna(random.Random(1), bases).encode(), 1) + RUN * (runs - 1))
    [(_, letters, _)] = read(cpu, file, Limits(max_inflation=limit))
    assert len(letters) == runs * 10**7 + bases


def test_a_collection_of_related_genomes_is_no_bomb(cpu, tmp_path):
    genome = dna(random.Random(1), 30_000).encode()
    text = b"".join(b">%d\n%sN%s\n" % (i, genome[:i], genome[i + 1 :]) for i in range(1000))
    content = zstd.compress(text, 12)
    assert len(text) / len(content) > Limits().max_inflation
    assert len(read(cpu, saved(tmp_path, "genomes", content))) == 1000
    with pytest.raises(InputError, match="SEQWARP_MAX_INFLATION"):
        read(cpu, saved(tmp_path, "bomb", zstd.compress(b">r\n" + b"N" * len(text))))
