"""Which files hold each sample's reads. Nothing is guessed: what is missing or ambiguous is named."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.assemblies import sheet_of_assemblies
from workers.engine.input.samples.columns import REMARK, TECHNICAL, column_key
from workers.engine.input.samples.demultiplexed import Demultiplexed
from workers.engine.input.samples.file_names import BAM, FASTQ, ILLUMINA, is_nobodys
from workers.engine.input.samples.finder import Finder
from workers.engine.input.samples.minknow import MinKnow, chunks_among, sheet_of_barcodes
from workers.engine.input.samples.named import Named, fixed_part, named_paths
from workers.engine.input.samples.sheet import MAX_SAMPLES, Sample, Sheet
from workers.engine.input.samples.wording import UnclearError, listed

_HERE = PurePosixPath()


@dataclass
class Assignment:
    sheet: Sheet
    """The one that was given, or one made from MinKNOW's folders or from the names of assemblies."""
    files: dict[str, list[PurePosixPath]] = field(default_factory=dict)
    """By sample id. A sample has none if the instrument wrote none."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    """By sample id, what its row should say."""
    problems: list[str] = field(default_factory=list)
    """While there are any, `files` is not complete."""
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Files of reads that no sample has."""


def assign_in_folder(
    sheet: Sheet | None,
    folder: PurePosixPath,
    is_file: Callable[[PurePosixPath], bool],
    listing: Callable[[PurePosixPath], Iterable[PurePosixPath]],
) -> Assignment:
    """Paths are relative to the folder, which is listed only if the sheet does not lead straight to its files.

    `listing` gives the files under a path, relative to it, and none if it is no folder.
    """
    named = dict.fromkeys(named_paths(sheet) if sheet else ())
    direct = dict.fromkeys(filter(is_file, named))
    sought = [path for path in named if path not in direct]
    places = [path.parent if FASTQ.search(path.name) else path for path in map(fixed_part, sought)]
    outside = [place for place in places if place.is_absolute() or ".." in place.parts]
    inside = [_HERE] if not named or len(outside) < len(places) else []
    found = [place / path for place in dict.fromkeys([*inside, *outside]) for path in listing(place)]
    return assign_files(sheet, [*{folder / path: path for path in (*found, *direct)}.values()], folder)


def assign_files(sheet: Sheet | None, available: Sequence[PurePosixPath], folder: PurePosixPath = _HERE) -> Assignment:
    sheet = sheet or sheet_of_assemblies(available) or sheet_of_barcodes(available)
    if len(sheet.samples) > MAX_SAMPLES:
        raise InputError(f"a batch may have at most {MAX_SAMPLES:,} samples")
    finder = _finder(sheet, available, folder)
    assignment = Assignment(sheet, notes=finder.notes)
    owners: dict[PurePosixPath, str] = {}
    for sample in sheet.samples:
        try:
            files = assignment.files[sample.id] = finder.files_of(sample)
            finder.notes[sample.id] += _check_pooling(sample, sheet)
            for path in files:
                if path in owners:
                    mine = owners[path] == sample.id
                    raise UnclearError(f"{path} is " + ("named twice" if mine else f"also taken by {owners[path]!r}"))
                owners[path] = sample.id
        except UnclearError as error:
            place = f" (line {sample.line})" if sample.line else ""
            assignment.problems += [f"sample {sample.id!r}{place}: {cause}" for cause in error.args]
    problems, warnings = finder.finish()
    assignment.problems += problems
    ending = FASTQ if any(FASTQ.search(path.name) for path in available) else BAM
    unused = [path for path in available if path not in owners and ending.search(path.name) and not is_nobodys(path)]
    assignment.left_out = [*map(str, unused)]
    assignment.warnings += about_left_out(assignment.left_out)
    if not (owners or assignment.problems):
        assignment.problems.append(
            "no sample of the sheet has a file" + (f"; there are {listed(unused)}" * bool(unused))
        )
    assignment.warnings += [*warnings, *sheet.warnings, *_about_samples(assignment)]
    return assignment


def _finder(sheet: Sheet, available: Sequence[PurePosixPath], folder: PurePosixPath) -> Finder:
    if sheet.file_titles:
        return Named(sheet, available, folder)
    by_illumina = sheet.titles and any(ILLUMINA.match(path.name) for path in available)
    by_barcode = "barcode" in map(column_key, sheet.titles)
    if (by_barcode or not by_illumina) and (chunks := chunks_among(available)):
        return MinKnow(sheet, chunks)
    return Demultiplexed(sheet, available, folder)


def _check_pooling(sample: Sample, sheet: Sheet) -> list[str]:
    """Rows with one id go into one job, so they may differ only in how the sample was sequenced. Return any notes."""
    notes = []
    for title in sheet.titles if len(sample.rows) > 1 else ():
        cells = [*dict.fromkeys(row.cells[title] for row in sample.rows if title in row.cells)]
        if len(cells) > 1 and title not in sheet.file_titles and not TECHNICAL.fullmatch(column_key(title)):
            cause = f"its rows differ in {title} ({listed(cells)})"
            if REMARK.fullmatch(column_key(title)):
                notes.append(f"{cause}, but are taken as one sample")
            elif not any(map(FASTQ.search, cells)):
                raise UnclearError(f"{cause}: give each sample an id of its own, or make them agree to pool them")
    return notes


def about_left_out(files: Sequence[str]) -> list[str]:
    return [f"these files are left out, as no sample is found for them: {listed(files)}"] if files else []


def about_files(has_files: Mapping[str, bool], notes: Mapping[str, Sequence[str]]) -> Iterable[str]:
    """Warnings about samples' files. Both are by sample id."""
    if fileless := [id_ for id_, has in has_files.items() if not has]:
        yield f"these samples have no file, so they have no reads and are not negative: {listed(fileless)}"
    if noted := [f"{id_!r} ({', '.join(notes[id_])})" for id_, has in has_files.items() if has and notes.get(id_)]:
        yield f"check these samples: {listed(noted)}"


def _about_samples(assignment: Assignment) -> Iterable[str]:
    yield from about_files({id_: bool(files) for id_, files in assignment.files.items()}, assignment.notes)
    ids = [sample.id for sample in assignment.sheet.samples]
    spellings = Counter(map(str.casefold, ids))
    if alike := [id_ for id_ in ids if spellings[id_.casefold()] > 1]:
        yield f"these are taken as separate samples, but differ only in case: {listed(alike)}"
