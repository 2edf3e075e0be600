"""VCF 4.2, from the tables `variants`, `regions`, `genomes` and `sequences`.

A record has all the SNPs at one position, or one indel. A file's haploid genotype is its allele; or 0, if it covers
the position; or missing.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers import __version__
from workers.engine.device.arrays import Ints
from workers.engine.output.formats import Result
from workers.engine.output.phylip import as_words, genome_files
from workers.engine.output.text import join, strings, text_bytes

_BLOCK_GENOTYPES = 1 << 20
_TAB, _ZERO, _MISSING = b"\t0."
_ALLELE = ["place", "is_indel", "ref", "alt"]


class _Axis:
    """The targets end to end, once for each file."""

    def __init__(self, result: Result) -> None:
        records = pa.Table.from_batches(result.whole("sequences")).filter(pc.field("role") == "targets")
        self.names, self.lengths = records["name"].combine_chunks(), records["length"].to_numpy()
        self.origins, self.size = self.lengths.cumsum() - self.lengths, int(self.lengths.sum()) + 1
        self.files = pa.array(genome_files(result), pa.string())

    def places(self, rows: pa.Table, column: str) -> Ints:
        places: Ints = self.origins[pc.index_in(rows["target"], self.names).to_numpy()] + rows[column].to_numpy()
        return places

    def files_of(self, rows: pa.Table) -> Ints:
        files: Ints = pc.index_in(rows["file"], self.files).to_numpy().astype(np.int64)
        return files


def vcf(result: Result) -> Iterator[bytes]:
    """A page has the records that its rows are in, each with all files' genotypes."""
    axis = _Axis(result)
    contigs = pa.array(as_words(axis.names.to_pylist(), r'[\s,<>"]'), pa.string())
    yield f"##fileformat=VCFv4.2\n##source=seqwarp {__version__}\n".encode()
    yield text_bytes(join(["##contig=<ID=", contigs, ",length=", pa.array(axis.lengths), ">\n"]))
    yield b'##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">\n'
    titles = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    yield "\t".join([*titles, *as_words(axis.files.to_pylist(), r"[\t\r\n]")]).encode() + b"\n"
    if page := list(filter(len, result.page("variants"))):
        calls = _calls(axis, _sharing_a_record(axis, result.whole("variants"), pa.Table.from_batches(page)))
        del page
        yield from _records(axis, contigs, calls, _regions(axis, result))


def _sharing_a_record(axis: _Axis, batches: Iterable[pa.RecordBatch], page: pa.Table) -> pa.Table:
    wanted = np.unique(axis.places(page, "position"))

    def at_its_places(rows: pa.RecordBatch) -> pa.RecordBatch:
        places = axis.places(rows, "position")
        return rows.filter(wanted.take(wanted.searchsorted(places), mode="clip") == places)

    rows = pa.Table.from_batches(map(at_its_places, batches))
    if len(rows) == len(page):
        return page
    return rows.filter(pc.is_in(_record_keys(axis, rows), _record_keys(axis, page).unique()))


def _record_keys(axis: _Axis, rows: pa.Table) -> pa.ChunkedArray:
    """Equal for the rows of one record."""
    indels = pc.if_else(pc.equal(rows["type"], "snp"), "", join([rows["ref"], rows["alt"]], " "))
    return join([pa.array(axis.places(rows, "position")), indels], " ")


def _calls(axis: _Axis, rows: pa.Table) -> pa.Table:
    columns = [axis.places(rows, "position"), pc.not_equal(rows["type"], "snp"), rows["ref"], rows["alt"]]
    calls = pa.table([*columns, axis.files_of(rows)], [*_ALLELE, "file"])
    return calls.sort_by([(name, "ascending") for name in _ALLELE]).combine_chunks()


def _regions(axis: _Axis, result: Result) -> Ints:
    """Starts and ends in turn, ascending."""
    rows = pa.Table.from_batches(result.whole("regions"))
    shift = axis.files_of(rows) * axis.size
    return np.stack([axis.places(rows, "start") + shift, axis.places(rows, "end") + shift], axis=1).reshape(-1)


def _records(axis: _Axis, contigs: pa.StringArray, calls: pa.Table, regions: Ints) -> Iterator[bytes]:
    def changes(name: str) -> np.typing.NDArray[np.bool_]:
        return np.append(True, pc.not_equal(calls[name][1:], calls[name][:-1]).to_numpy())

    is_new_allele = np.logical_or.reduce([changes(name) for name in _ALLELE])
    is_new_record = changes("place") | (is_new_allele & calls["is_indel"].to_numpy())
    firsts, records, alleles = np.flatnonzero(is_new_record), is_new_record.cumsum() - 1, is_new_allele.cumsum() - 1
    numbers, files, places = alleles - alleles[firsts][records] + 1, calls["file"].to_numpy(), calls["place"].to_numpy()
    offsets = pa.array(np.append(alleles[firsts], alleles[-1] + 1), pa.int32())
    alts = pc.binary_join(pa.ListArray.from_arrays(offsets, calls["alt"].chunk(0).filter(is_new_allele)), ",")

    width = len(axis.files)
    for start in range(0, len(firsts), step := _BLOCK_GENOTYPES // width + 1):
        own = firsts[start : start + step]
        is_covered = regions.searchsorted(np.add.outer(np.arange(width) * axis.size, places[own]), "right") % 2
        cells = np.full((len(own), width, 2), _TAB, np.uint8)
        cells[:, :, 1] = np.where(is_covered.T, _ZERO, _MISSING)
        rows = slice(*records.searchsorted([start, start + step]))
        cells[records[rows] - start, files[rows], 1] = _ZERO + numbers[rows]
        genotypes = strings(cells.reshape(-1), np.arange(len(own) + 1) * 2 * width)
        targets = axis.origins.searchsorted(places[own], "right") - 1
        positions, refs = pa.array(places[own] - axis.origins[targets] + 1), calls["ref"].chunk(0).take(own)
        fields = [contigs.take(targets), positions, ".", refs, alts[start : start + step], ".\tPASS\t.\tGT"]
        yield text_bytes(join([join(fields, "\t"), genotypes, "\n"]))
