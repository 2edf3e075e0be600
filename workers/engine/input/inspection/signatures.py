"""Say what is in a file that may be meant for signatures."""

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input, Limits
from workers.engine.device import Device
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.inspection import sequences
from workers.engine.input.inspection.sequences import Inspection
from workers.engine.input.panels.reading import MAX_PANEL_BYTES, Panel, read_panel
from workers.engine.input.parse.grammar import Format, Gaps
from workers.engine.input.reader import Reader


class _SamplesError(Exception):
    """The file is reads, or too large for a panel, and must not be held whole."""


def inspect(file: Input, limits: Limits, device: Device) -> Inspection:
    """As any role reads the file, unless it has a notation that only signatures may have."""
    refusal = None
    try:
        if (panel := read_panel(Reader(file, Alphabet.NUCLEOTIDE, limits, device, gaps=Gaps.DROP), _hold)).notation:
            return _describe(file, panel)
    except InputError as error:
        refusal = error
    except _SamplesError:
        pass
    try:
        found = sequences.inspect(file, limits, device)
    except InputError as error:
        if refusal and refusal.cause != error.cause:
            raise InputError(f"{error.cause}. As {_said(refusal)}", error.file, error.line) from error
        raise
    if refusal and found.alphabet == "nucleotide":
        found.warnings.append(f"{file.name}: as {_said(refusal)}")
    return found


def _hold(reader: Reader) -> list[Batch]:
    if reader.file.path.stat().st_size > MAX_PANEL_BYTES:
        raise _SamplesError
    batches = []
    for batch in reader:
        if reader.bases + reader.records > MAX_PANEL_BYTES or reader.format == Format.FASTQ:
            raise _SamplesError
        batches.append(batch)
    return batches


def _said(refusal: InputError) -> str:
    return f"signatures it is refused{f' at line {refusal.line}' if refusal.line else ''}: {refusal.cause}"


def _describe(file: Input, panel: Panel) -> Inspection:
    what = "a table" if panel.notation == "table" else "oligos as vendors print them"
    return Inspection(
        format=str(panel.notation),
        alphabet="nucleotide",
        records=sum(map(len, panel.batches)),
        bases=sum(batch.bases for batch in panel.batches),
        warnings=[*panel.warnings, f"{file.name}: read as {what}, which only the signatures of `match` may be"],
    )
