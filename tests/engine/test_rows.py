import pytest

from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import execute
from workers.engine.kinds import KINDS
from workers.engine.kinds.synthetic import Synthetic, fasta
from workers.engine.output import rows


@pytest.mark.parametrize("kind", ["match", "align", "search", "compare"])
def test_long_names_make_smaller_batches_of_the_same_rows(kind, device, tmp_path, monkeypatch):
    kind, letters = KINDS[kind], Synthetic(1).protein(80) if kind == "search" else Synthetic(1).dna(200)
    (tmp_path / "a.fa").write_text(fasta({f"{n}{'n' * 1000}": letters for n in range(6)}))
    job = Job(kind, {role.name: [Input("a.fa", tmp_path / "a.fa")] for role in kind.roles}, kind.params())

    def batches():
        emitted = []
        execute(job, device, lambda table, batch: table == kind.tables[0].name and emitted.append(batch.to_pylist()))
        return emitted

    whole = [row for batch in batches() for row in batch]
    monkeypatch.setattr(rows, "BATCH_TEXT", 5000)
    cut = batches()
    assert max(map(len, cut)) == 2
    assert [row for batch in cut for row in batch] == whole
