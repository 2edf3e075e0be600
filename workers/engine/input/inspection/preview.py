"""What a job would make of a file, judged by its first bytes, with the job's own readers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input, Limits
from workers.engine.contract.preview import SHOWN_RECORDS, Fault, Head, Preview, Record
from workers.engine.device import Device
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch, concatenate
from workers.engine.input.composition import Composition
from workers.engine.input.errors import CutShortError
from workers.engine.input.inflate.host import inflate
from workers.engine.input.names import told_apart
from workers.engine.input.panels.reading import read_panel
from workers.engine.input.parse.grammar import Format, Gaps, last_record_start
from workers.engine.input.parse.sniff import HEAD_BYTES, sniff
from workers.engine.input.reader import GLANCE_BYTES, Reader
from workers.engine.input.samples.sheet import read_sheet

_MOST_TEXT_BYTES = 4 << 20


def preview(head: Head, limits: Limits, device: Device) -> Preview:
    try:
        found = _of_sheet(head) if head.takes == "sheet" else _of_sequences(head, limits, device)
    except InputError as error:
        return Preview(whole=head.is_whole, error=Fault(cause=error.cause, line=error.line))
    return found.model_copy(update={"warnings": [each.removeprefix(f"{head.name}: ") for each in found.warnings]})


def _of_sheet(head: Head) -> Preview:
    if not head.is_whole:
        return Preview(whole=False)
    sheet = read_sheet(head.content, head.name)
    first = [Record(name=sample.id) for sample in sheet.samples[:SHOWN_RECORDS]]
    return Preview(whole=True, format="sheet", records=len(sheet.samples), first=first, warnings=[*sheet.warnings])


def _of_sequences(head: Head, limits: Limits, device: Device) -> Preview:
    alphabet = Alphabet.PROTEIN if head.takes == "sequences" else Alphabet.NUCLEOTIDE
    gaps = Gaps[head.gaps.upper()] if head.gaps else Gaps.REFUSE
    with _on_disk(head.name, head.content) as file:
        reader, (text, is_whole) = Reader(file, alphabet, limits, device, gaps=gaps), _text(file, head)
        if is_whole:
            return _read(reader, head, is_whole=True)
        try:
            form = sniff(text[:HEAD_BYTES]).format
        except InputError:
            if head.takes == "panel":  # such as a workbook, of which a part says nothing
                return Preview(whole=False)
            raise

    end = _whole_records(text, form)
    is_unfinished = not end and form == Format.FASTA  # such as a chromosome
    with _on_disk(head.name, text if is_unfinished else text[:end]) as file:
        found = _read(replace(reader, file=file, chunk_bytes=GLANCE_BYTES), head, is_whole=False)
    if is_unfinished:
        return found.model_copy(update={"first": [Record(name=record.name) for record in found.first]})
    return found if found.records else Preview(whole=False, format=form.name.lower() if text else None)


def _text(file: Input, head: Head) -> tuple[bytes, bool]:
    """The file's first bytes, inflated, and whether they are all. The step that meets an early end is lost."""
    text, buffer = bytearray(), np.empty(GLANCE_BYTES, np.uint8).data
    with file.path.open("rb") as opened, inflate(opened, 1) as stream, _bearing_an_early_end(head.is_whole):
        if not stream:
            return head.content, head.is_whole
        while len(text) < _MOST_TEXT_BYTES:
            text += buffer[: (size := stream.fill(buffer))]
            if size < len(buffer):
                return bytes(text), head.is_whole
    return bytes(text), False


def _whole_records(text: bytes, form: Format) -> int:
    """Their size, as far as that shows before transcoding."""
    if form == Format.BAM:
        return len(text)
    by_lines = form in (Format.GENBANK, Format.EMBL)
    return last_record_start(np.frombuffer(bytearray(text), np.uint8), Format.BARE if by_lines else form)


def _read(reader: Reader, head: Head, is_whole: bool) -> Preview:
    batches, notation, warnings = list[Batch](), None, reader.warnings
    readers = [reader]  # a panel may be read several times, and the last counts

    def read(each: Reader) -> list[Batch]:
        readers.append(each)
        return list(each)

    with _bearing_an_early_end(is_whole):
        if head.takes == "panel":
            batches, warnings, notation = read_panel(reader, read)
            batches = batches and told_apart(batches)
        else:
            batches += reader  # which keeps those that came before an error
    if not batches:
        return Preview(whole=is_whole, records=0, warnings=warnings)

    records = concatenate(batches)
    shown = np.arange(min(len(records), SHOWN_RECORDS))
    first = zip(records.names(shown).to_pylist(), records.lengths[shown].tolist(), strict=True)
    is_dna = reader.alphabet is Alphabet.NUCLEOTIDE or Composition.of(records.residues).looks_like_dna
    return Preview(
        whole=is_whole,
        format=notation or readers[-1].format_name,
        alphabet=None if not records.bases else "nucleotide" if is_dna else "protein",
        records=len(records),
        bases=records.bases,
        first=[Record(name=name, length=length) for name, length in first],
        warnings=warnings,
    )


def _bearing_an_early_end(is_whole: bool) -> AbstractContextManager[None]:
    return nullcontext() if is_whole else suppress(CutShortError)


@contextmanager
def _on_disk(name: str, content: bytes) -> Iterator[Input]:
    with NamedTemporaryFile(buffering=0) as file:
        file.write(content)
        yield Input(name, Path(file.name))
