"""Files as MinKNOW lays them out: `fastq_pass/barcode01/FLOWCELL_pass_barcode01_RUN_0.fastq.gz`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.file_names import BAM, BARCODE, FASTQ, in_natural_order, is_nobodys
from workers.engine.input.samples.finder import Finder
from workers.engine.input.samples.sections import composed
from workers.engine.input.samples.sheet import SHEET_NAMES, Sample, Sheet
from workers.engine.input.samples.wording import UnclearError, listed

_BY_FORMAT = ("fastq_pass", "bam_pass")
_PASSED = (*_BY_FORMAT, "pass")
_FILE = re.compile(r"(?P<flow_cell>[A-Z0-9-]+)_pass_(?:(?P<label>.+?)_)??(?:[0-9a-f]{8}_){1,2}\d+\..*")
_BARCODE_CELL = re.compile(r"(?:barcode|bc|nb|rb|bp)?[ _-]?(\d{1,4})(?:\.0)?", re.I | re.ASCII)
_UNBARCODED = "unbarcoded"


class Chunk(NamedTuple):
    """One of the many files that a sample's reads come in."""

    path: PurePosixPath
    label: str
    """A barcode, or the alias that MinKNOW was given for it."""
    flow_cell: str | None


def chunks_among(paths: Sequence[PurePosixPath]) -> list[Chunk]:
    """Reads that passed. MinKNOW may write each as both FASTQ and BAM, and an upload may have lost its folders."""
    return _chunks_ending(FASTQ, paths) or _chunks_ending(BAM, paths)


def _chunks_ending(ending: re.Pattern[str], paths: Sequence[PurePosixPath]) -> list[Chunk]:
    chunks = []
    for path in paths:
        if ending.search(path.name) and not is_nobodys(path):
            parts, folder = _FILE.fullmatch(path.name), path.parent.name
            if BARCODE.fullmatch(folder) or path.parent.parent.name in _PASSED:
                label = folder
            elif parts or folder in _BY_FORMAT:
                label = (parts and parts["label"]) or _UNBARCODED
            else:
                continue
            chunks.append(Chunk(path, composed(label), parts["flow_cell"] if parts else None))
    return sorted(chunks, key=lambda chunk: in_natural_order(chunk.path))


def sheet_of_barcodes(paths: Sequence[PurePosixPath]) -> Sheet:
    """A sample for each barcode."""
    labels = dict.fromkeys(chunk.label for chunk in chunks_among(paths))
    if not labels:
        raise InputError(
            f"give a sample sheet: there is no {' or '.join(SHEET_NAMES)}, and no reads in folders like MinKNOW's "
            "fastq_pass/barcode01 or bam_pass/barcode01"
        )
    return Sheet([Sample(label, None) for label in labels])


def _key(label: str) -> str:
    return f"barcode{int(barcode[1]):02}" if (barcode := BARCODE.fullmatch(label)) else label


class MinKnow(Finder):
    def __init__(self, sheet: Sheet, chunks: Sequence[Chunk]) -> None:
        super().__init__()
        self._by_label: dict[str, list[Chunk]] = defaultdict(list)
        for chunk in chunks:
            self._by_label[_key(chunk.label)].append(chunk)
        self._ids = {sample.id for sample in sheet.samples} | sheet.commented

    def files_of(self, sample: Sample) -> list[PurePosixPath]:
        barcodes = [*dict.fromkeys(map(self._barcode, sample.values("barcode")))]
        labels = [*barcodes, *([] if barcodes and BARCODE.fullmatch(sample.id) else [_key(sample.id)])]
        if not barcodes and len(self._ids) == 1 and [*self._by_label] == [_UNBARCODED]:
            labels = [_UNBARCODED]
        flow_cells = sample.values("flowcellid")
        found = {
            label: [c for c in self._by_label.get(label, ()) if not flow_cells or c.flow_cell in (None, *flow_cells)]
            for label in labels
        }
        chunks = [chunk for each in found.values() for chunk in each]
        if barcodes and any(map(found.get, barcodes)) and any(found[label] for label in {*found} - {*barcodes}):
            raise UnclearError(f"it has reads both by barcode and by alias: {_folders(chunks)}")
        if len({(chunk.path.parent.parent, chunk.flow_cell) for chunk in chunks}) > max(len({*flow_cells}), 1):
            raise UnclearError(
                f"its reads are in several runs ({_folders(chunks)}): give one run's folder, or name each of its "
                "folders in a column fastq_1"
            )
        if not chunks:
            self._explain_absence(sample, labels, bool(barcodes))
        return [chunk.path for chunk in chunks]

    def _explain_absence(self, sample: Sample, labels: Sequence[str], has_barcode: bool) -> None:
        """MinKNOW makes no folder for a barcode without reads. But one under an unknown alias could be anyone's."""
        strangers = [label for label in self._by_label if label not in self._ids and not BARCODE.fullmatch(label)]
        cause = f"there are no reads that passed for {' or '.join(labels)}"
        if others := [chunk for label in labels for chunk in self._by_label.get(label, ())]:
            raise UnclearError(f"{cause} on its flow cell, only in {_folders(others)}")
        if suspects := strangers if has_barcode else [label for label in self._by_label if label not in self._ids]:
            raise UnclearError(f"{cause}, but there are for {listed(suspects)}: check its barcode and its name")
        self.notes[sample.id].append(cause)

    @staticmethod
    def _barcode(cell: str) -> str:
        if not (number := _BARCODE_CELL.fullmatch(cell)):
            raise UnclearError(f"{cell!r} is not a barcode such as barcode01")
        return _key(f"barcode{number[1]}")


def _folders(chunks: Sequence[Chunk]) -> str:
    return listed([*{f"{c.path.parent}" + (f" of {c.flow_cell}" if c.flow_cell else "") for c in chunks}])
