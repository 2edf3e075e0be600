"""The fitted genome against the truth of simulated reads."""

import random
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.engine.test_plots import panels, texts
from tests.support.helpers import fasta, run, saved
from workers.engine.algorithms.spectrum.genome import NoEstimateError, Sample
from workers.engine.algorithms.spectrum.spectrum import find_peak
from workers.engine.kinds.kmers.spec import HISTOGRAM, KmersParams, KmersSummary
from workers.engine.output.formats import Result


def sequenced(size, coverage, heterozygosity=0.0, repeats=0.0, copies=2, errors=0.005, length=150, seed=0):
    """Reads as rows of codes, from both haplotypes. `repeats` is the share of the genome that is in `copies`."""
    rng, unit = np.random.default_rng([seed, size]), int(size * repeats / copies)

    def mutate(codes, rate):
        return (codes + (rng.random(codes.shape) < rate) * rng.integers(1, 4, codes.shape, np.uint8)) % 4

    genome = rng.integers(0, 4, size - unit * (copies - 1), np.uint8)
    genome = np.append(genome, np.tile(genome[:unit], copies - 1))
    starts = rng.integers(0, size - length + 1, (2, int(size * coverage / length / 2)))
    haplotypes = genome, mutate(genome, heterozygosity)
    reads = [sliding_window_view(each, length)[own] for each, own in zip(haplotypes, starts, strict=True)]
    return mutate(np.concatenate(reads), errors)


def count(device, folder, *reads, **params):
    text = fasta(row.tobytes().decode() for row in np.frombuffer(b"ACGT", np.uint8)[np.concatenate(reads)])
    return run("kmers", device, {"reads": [saved(folder, "reads.fa", text)]}, **params)


@pytest.mark.parametrize(
    ("k", "truth"),
    [
        (31, {"size": 20_000, "coverage": 30}),
        (21, {"size": 200_000, "coverage": 10, "errors": 0.002}),
        (21, {"size": 8_000, "coverage": 300}),
        (31, {"size": 50_000, "coverage": 40, "repeats": 0.1}),
        (31, {"size": 50_000, "coverage": 40, "repeats": 0.3, "copies": 20}),
        (51, {"size": 50_000, "coverage": 60, "heterozygosity": 0.005, "errors": 0}),
        (31, {"size": 100_000, "coverage": 20, "heterozygosity": 0.012, "length": 100, "errors": 0.002}),
        (21, {"size": 50_000, "coverage": 60, "heterozygosity": 0.03, "repeats": 0.2, "copies": 5, "errors": 0.01}),
        (21, {"size": 100_000, "coverage": 80, "heterozygosity": 0.01, "errors": 0.04, "length": 1000}),
    ],
)
def test_size_and_heterozygosity_are_the_truth(device, tmp_path, k, truth):
    result = count(device, tmp_path, sequenced(**truth), k=k)
    assert result.warnings == []
    assert result.summary.genome_size == pytest.approx(truth["size"], rel=0.05)
    assert result.summary.heterozygosity == pytest.approx(truth.get("heterozygosity", 0), rel=0.25, abs=0.001)


@pytest.mark.parametrize("seed", range(12))
def test_any_genome_gets_its_size_or_a_reason(device, tmp_path, seed):
    pick = random.Random(seed).choice
    truth = {"coverage": pick([3, 8, 15, 25, 50]), "heterozygosity": pick([0, 0.002, 0.02]), "errors": pick([0, 0.01])}
    reads = sequenced(60_000, **truth, repeats=pick([0, 0.2]), copies=pick([2, 3, 10]), seed=seed)
    result = count(device, tmp_path, reads, k=pick([17, 21, 31, 51]))
    assert result.warnings or result.summary.genome_size == pytest.approx(60_000, rel=0.05)
    assert result.warnings == [] or result.summary.genome_size is None


@pytest.mark.parametrize(
    ("parts", "params", "reason"),
    [
        ([(300_000, 2)], {}, "no coverage peak"),
        ([(20_000, 12, 0.02)], {"k": 21}, "too low"),
        ([(300_000, 2), (5_000, 40)], {}, "just a plasmid"),
        ([(300_000, 1), (20_000, 40)], {}, "just a plasmid"),
        ([(2_000_000, 0.3), (5_000, 100)], {}, "just a plasmid"),
        ([(2_000_000, 0.1), (5_000, 100)], {}, "just a plasmid"),
        ([(200_000, 3), (4_000, 300)], {}, "just a plasmid"),
        ([(30_000, 20), (30_001, 100)], {}, "one species"),
        ([(60_000, 30), (10_000, 100), (10_001, 200)], {}, "is the sample mixed"),
        ([(20_000 + i, 8 * 1.5**i) for i in range(6)], {}, "genome_size"),
        ([(150, 2000)], {}, "genome_size"),
        ([(1_000, 100)], {}, "genome_size"),
        ([(50_000, 50, 0.04)], {}, "fit the k-mers equally well"),
        ([(50_000, 30)], {"k": 10}, "recur by chance"),
        ([(20_000, 30)], {"canonical": False}, "leave canonical on"),
    ],
)
def test_what_the_reads_cannot_tell_is_null_with_a_reason(device, tmp_path, parts, params, reason):
    result = count(device, tmp_path, *(sequenced(*part) for part in parts), **params)
    assert (result.summary.genome_size, result.summary.heterozygosity) == (None, None)
    [warning] = result.warnings
    assert reason in warning


def test_an_assembly_has_no_peak_and_needs_no_warning(device, tmp_path):
    genome = "".join(random.Random(2).choices("ACGT", k=20_000))
    result = run("kmers", device, {"reads": [saved(tmp_path, "a.fa", fasta([genome, *[genome[:100]] * 6]))]})
    assert (result.summary.coverage_peak, result.summary.genome_size, result.warnings) == (None, None, [])


def test_errors_that_recur_at_great_depth_are_not_the_peak(device, tmp_path):
    summary = count(device, tmp_path, sequenced(3_000, 2000, errors=0.01), k=21).summary
    assert summary.coverage_peak == pytest.approx(2000 * 130 / 150 * 0.99**21, rel=0.1)


def test_uneven_coverage_of_a_large_genome():
    """The histogram is drawn k-mer by k-mer: a million loci, 20% of them heterozygous, and skewed errors."""
    rng = np.random.default_rng(0)
    depths = np.repeat([25, 50], [400_000, 800_000]) * rng.gamma(30, 1 / 30, 1_200_000)
    counts = np.append(rng.poisson(depths), rng.zipf(4, 3_000_000))
    counts, kmers = np.unique(counts[counts > 0], return_counts=True)
    genome = Sample(counts, kmers, find_peak(counts, kmers), 21, 150).genome()
    assert genome.size == pytest.approx(1_000_000, rel=0.03)
    assert genome.heterozygosity == pytest.approx(1 - 0.8 ** (1 / 21), rel=0.25)


def test_any_histogram_is_fitted_or_refused():
    """Combs, spikes and gaps raise nothing else, and no warning of NumPy's."""
    rng, fitted = np.random.default_rng(1), 0
    for _ in range(300):
        counts = np.unique(rng.integers(1, rng.choice([10, 40, 300, 3000]), rng.integers(1, 60)))
        kmers = (10 ** rng.uniform(0, rng.uniform(1, 10), len(counts))).astype(np.int64)
        if peak := find_peak(counts, kmers):
            fitted += 1
            with np.errstate(all="raise", under="ignore"), suppress(NoEstimateError):
                assert Sample(counts, kmers, peak, int(rng.integers(1, 65)), 150).genome().size > 0
    assert fitted > 50


def test_the_picture_shows_the_fit_unless_the_job_had_none(device, tmp_path):
    job = count(device, tmp_path, sequenced(50_000, 50, 0.01))
    histogram = [pa.record_batch([*zip(*job.histogram, strict=True)], schema=HISTOGRAM.schema)]
    result = Result(KmersParams(), job.summary, None, lambda _: histogram)
    places, heights = panels("kmers", result)[0].lines[1].get_data()
    for at, kmers in job.histogram[14:40:5]:
        assert np.interp(at, places, heights) == pytest.approx(kmers, rel=0.25)
    assert texts("kmers", result)[-1].endswith(f"k bases, {job.summary.heterozygosity:.2%} heterozygous")

    stored = KmersSummary.model_validate(job.summary.model_dump(exclude={"heterozygosity"}))
    assert len(panels("kmers", Result(KmersParams(), stored, None, lambda _: histogram))[0].lines) == 2
