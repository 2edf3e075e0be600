"""Files that a demultiplexer named after their samples: which are whose."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.fastqs import Fastq, check_whole, lanes_of, parse_names, paths_of
from workers.engine.input.samples.file_names import FASTQ, is_nobodys
from workers.engine.input.samples.finder import Finder
from workers.engine.input.samples.sheet import Sample, Sheet
from workers.engine.input.samples.wording import Nearest, UnclearError, listed

_MAX_CANDIDATES = 10**6
_MAX_SPELLINGS = 10**5
_LANE_FOLDER = re.compile(r"(?i:l(?:ane)?_?\d+)|DefaultProject")
_AROUND_NAME = re.compile(r"^Sample_|(?:_L\d+)?(?:[_-]ds\.\w+|-\d{6,})?$")
"""What CASAVA and BaseSpace add to a sample's name, for its folder."""
_ANYONES_FOLDER = re.compile(r"(?i:fastq|basecalls|reads|data|raw|out|run|samples)|^$")
_ONE_ANALYSIS = "give one analysis's folder, or name the files in columns fastq_1 and fastq_2"


def _name(sample: Sample) -> str:
    return next(iter(sample.values("samplename")), sample.id)


def _names(sample: Sample) -> set[str]:
    return {sample.id, *sample.values("samplename")}


def _projects(sample: Sample) -> set[str]:
    return set(sample.values("sampleproject", "project"))


def _hyphenated(name: str) -> str:
    """Some instruments turn whatever is not a letter or digit into a hyphen."""
    return re.sub(r"[\W_]", "-", name)


def _spellings(sample: Sample) -> set[str]:
    return {each for name in _names(sample) for each in (name, _hyphenated(name))}


def _roughly(name: str) -> str:
    """Without what typing or a spreadsheet changes: case, punctuation and leading zeros."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", name.casefold())


def _is_named_for(folder: PurePosixPath, names: set[str]) -> bool:
    """`Analysis/1` is not sample 1's."""
    bare = _AROUND_NAME.sub("", folder.name)
    return bool({folder.name, bare} & names) and folder.parent.name.lower() != "analysis"


def _is_filed_under(id_: str, file: Fastq) -> bool:
    """bcl2fastq puts a sample whose name is not its id in a folder of that id."""
    return file.name != id_ == file.path.parent.name


class Demultiplexed(Finder):
    def __init__(self, sheet: Sheet, available: Sequence[PurePosixPath], folder: PurePosixPath) -> None:
        super().__init__()
        self._sheet, self._top = sheet, folder.name
        self._reads = [path for path in available if FASTQ.search(path.name) and not is_nobodys(path)]
        self._files = [*parse_names(self._reads, {*chain(*map(_spellings, sheet.samples))})]
        self._by_name: dict[str, list[Fastq]] = defaultdict(list)
        for file in self._files:
            self._by_name[file.name].append(file)
        if sum(len(self._called(name)) for each in sheet.samples for name in _names(each)) > _MAX_CANDIDATES:
            raise InputError("too many samples share a name: give each its own Sample_Name")

        self._numbers = {sample.id: number for number, sample in enumerate(sheet.samples, 1)}
        self._all_projects = {name for sample in sheet.samples for name in _projects(sample)}
        self._project_spellings = {_roughly(name): name for name in sorted(self._all_projects)}
        self._by_project = any(self._project_of(file.path) for file in self._files)
        self._in_doubt: set[str] = set()
        self._candidates = self._namesakes()
        self._claims: dict[Fastq, list[int]] = defaultdict(list)
        for id_, files in self._candidates.items():
            for file in files:
                self._claims[file].append(self._numbers[id_])
        # A sheet that was cut or sorted after the run no longer tells which S number is whose.
        self._in_run_order = all(file.number in numbers for file, numbers in self._claims.items())
        self._needs_mates = sheet.paired and any(file.read == "R2" for file in self._files)
        self._run_lanes = {file.lane for file in self._files}
        self._names_in = Counter(parent for parent, _ in {(file.path.parent, file.name) for file in self._claims})
        self._sizes: dict[str, int] = {}
        self._origins: dict[PurePosixPath, list[str]] = defaultdict(list)
        self._spellings_compared = 0

    def files_of(self, sample: Sample) -> list[PurePosixPath]:
        wanted = lanes_of(sample)
        if not (files := self._own(sample)):
            self._explain_absence(sample)
            return []
        if any(file.path.suffix.lower() == ".ora" for file in files):
            raise UnclearError("its files are compressed with ORA, which only Illumina's `orad` can undo")
        lanes = {file.lane for file in files}
        if wanted and 0 not in lanes:
            files = [file for file in files if file.lane in wanted]
            if self._sheet.for_bcl2fastq and files and (silent := (wanted - lanes) & self._run_lanes):
                self.notes[sample.id].append(f"it has no file in lane {listed([*silent])}, as if it had no reads there")
                wanted -= silent
            lanes = wanted
        reads = {"R1", *(["R2"] if self._needs_mates else []), *(file.read for file in files)}
        check_whole(files, lanes, reads)
        origin, *others = {self._origin(sample, file.path) for file in files}
        if others:
            raise UnclearError(f"its files are in different folders ({paths_of(files)}): {_ONE_ANALYSIS}")
        self._origins[origin].append(sample.id)
        if not sample.values("lane"):
            self._sizes[sample.id] = len(lanes) * len(reads)
        return [file.path for file in sorted(files)]

    def finish(self) -> tuple[list[str], list[str]]:
        problems, warnings = [], []
        if self._sheet.paired and not self._needs_mates:
            warnings.append("the sheet is for paired reads, but there are no R2 files")
        fullest = max(self._sizes.values(), default=0)
        if short := [id_ for id_, size in self._sizes.items() if size < fullest]:
            warnings.append(f"these samples have fewer lanes or mates than others: {listed(short)}")
        if len(self._origins) > 1:
            places = listed([f"{ids[0]!r} in {origin}" for origin, ids in self._origins.items()])
            problems.append(
                f"the samples' files are in different folders ({places}), which could be different analyses: "
                f"{_ONE_ANALYSIS}. If these are projects' folders, give each sample's in a column Sample_Project"
            )
        return problems, warnings

    def _called(self, name: str) -> list[Fastq]:
        files = self._by_name.get(name) or self._by_name.get(_hyphenated(name), [])
        return [file for file in files if file.path.suffix.lower() != ".ora"] or files

    def _project_of(self, path: PurePosixPath) -> str | None:
        return next(filter(None, map(self._project_called, (*path.parts[-2::-1], self._top))), None)

    def _project_called(self, folder: str) -> str | None:
        if folder in self._all_projects:
            return folder
        return self._project_spellings.get(_roughly(folder.removeprefix("Project_"))) if self._all_projects else None

    def _is_foreign(self, sample: Sample, path: PurePosixPath) -> bool:
        """Where projects have folders, a sample's files are in its project's."""
        return self._by_project and (self._project_of(path) or "") not in (_projects(sample) or {""})

    def _namesakes(self) -> dict[str, list[Fastq]]:
        """bcl2fastq names files by Sample_Name, and others by Sample_ID. One sample's id can be another's name."""
        samples = self._sheet.samples

        def files(sample: Sample, names: set[str]) -> list[Fastq]:
            # `a_b` must not take the files of a sample that is really called `a-b`.
            own = (name for name in names if name in self._by_name or _hyphenated(name) not in spelt)
            return [file for name in own for file in self._called(name) if not self._is_foreign(sample, file.path)]

        def evidence(scheme: dict[str, list[Fastq]]) -> int:
            return sum(map(bool, scheme.values()))

        def explains_all(scheme: dict[str, list[Fastq]]) -> bool:
            """Each file that either leads to, down to its S number."""
            numbered = {file for id_, found in scheme.items() for file in found if file.number == self._numbers[id_]}
            return numbered.issuperset(chain(*by_id.values(), *by_name.values()))

        def is_whole(scheme: dict[str, list[Fastq]]) -> bool:
            """Each sample has a file, and each file a sample."""
            return all(scheme.values()) and set(chain(*scheme.values())) == set(self._files)

        def is_its(id_: str, file: Fastq) -> bool:
            """Where samples have folders."""
            folder = file.path.parent.name
            is_anothers = folder in self._numbers and _is_filed_under(folder, file)
            return _is_filed_under(id_, file) or (file.name in (id_, _hyphenated(id_)) and not is_anothers)

        spelt = Counter(name for sample in samples for name in _names(sample))
        by_id = {each.id: files(each, {each.id}) for each in samples}
        by_name = {each.id: files(each, set(each.values("samplename")) or {each.id}) for each in samples}
        if any(_is_filed_under(id_, file) for id_, found in by_name.items() for file in found):
            return {id_: [file for file in found if is_its(id_, file)] for id_, found in by_name.items()}
        other, chosen = sorted((by_id, by_name), key=lambda scheme: (explains_all(scheme), evidence(scheme)))
        taken = set(chain(*chosen.values()))
        in_order = all(file.number in (0, self._numbers[id_]) for id_, found in chosen.items() for file in found)
        if not (explains_all(chosen) or (is_whole(chosen) and not is_whole(other))):
            rivals = {id_ for id_, found in other.items() if found and found != chosen[id_]}
            self._in_doubt = {id_ for id_ in rivals if chosen[id_] or not in_order or taken.intersection(other[id_])}
        for id_, found in other.items():
            if id_ in self._in_doubt:
                chosen[id_] = [*{*chosen[id_], *found}]
            elif in_order and not chosen[id_]:
                unclaimed = (file for file in found if file not in taken and spelt[file.name] < 2)
                chosen[id_] = [file for file in unclaimed if file.number in (0, self._numbers[id_])]
        return chosen

    def _own(self, sample: Sample) -> list[Fastq]:
        """Samples can share a name. Only folders tell them apart: S numbers would be swapped by sorting the sheet."""
        files, projects = self._candidates[sample.id], _projects(sample)
        if len(projects) > 1:
            raise UnclearError(f"its id is used in several projects ({listed([*projects])}): give each its own")
        if sample.id in self._in_doubt:
            raise UnclearError(
                f"it is not clear if the files go by ids or by names, and so if these are its own ({paths_of(files)}): "
                "name them in columns fastq_1 and fastq_2, or delete the column Sample_Name if they go by ids"
            )
        if not files:
            return []
        claims, numbers = max(len(self._claims[file]) for file in files), {file.number for file in files}
        commented = self._sheet.commented
        if files[0].name in commented and sample.id not in commented and not _is_filed_under(sample.id, files[0]):
            raise UnclearError(
                f"a row that starts with # has its name too, and could own {paths_of(files)}: remove the #"
            )
        if claims == len(numbers) == 1:
            self._check_project(sample, files[0])
            return files
        if claims > 1:
            raise UnclearError(
                f"another sample has its name, so it is not clear which of these are its files ({paths_of(files)}): "
                "name each sample's in columns fastq_1 and fastq_2, or put them in a folder named after its id"
            )
        raise UnclearError(f"it is not clear which of these are its files ({paths_of(files)}): {_ONE_ANALYSIS}")

    def _check_project(self, sample: Sample, file: Fastq) -> None:
        """A sheet that was cut down to one project does not say what the others' folders are called."""
        folder = self._origin(sample, file.path).name
        alone = self._names_in[file.path.parent] == 1 and file.number != self._numbers[sample.id]
        if _projects(sample) and not self._by_project and alone and file.number and not _ANYONES_FOLDER.search(folder):
            raise UnclearError(
                f"{file.path} is not in a folder of its project, {listed([*_projects(sample)])}, and could be "
                "another's: if it is meant, name it in a column fastq_1"
            )

    def _origin(self, sample: Sample, path: PurePosixPath) -> PurePosixPath:
        """The folder that the demultiplexer wrote to: above those for projects, samples and lanes."""
        names, folder = _spellings(sample), path.parent
        while folder.name and (
            self._project_called(folder.name) or _LANE_FOLDER.fullmatch(folder.name) or _is_named_for(folder, names)
        ):
            folder = folder.parent
        return folder

    @cached_property
    def _strays(self) -> dict[PurePosixPath, tuple[str, int]]:
        """The files that no row leads to, with their names and S numbers."""
        parsed = {file.path: (file.name, file.number) for file in self._files}
        claimed = {file.path for file in self._claims}
        found = {
            path: parsed.get(path) or (re.sub(r"(?:_S\d+_.*|[_.]R?[12](?:_.*)?)$", "", FASTQ.sub("", path.name)), 0)
            for path in self._reads
            if path not in claimed
        }
        return {path: label for path, label in found.items() if label[0] not in self._sheet.commented}

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest([*self._strays])

    def _explain_absence(self, sample: Sample) -> None:
        """bcl2fastq writes no file for a sample without reads. But a file that could be its own stops the batch."""
        example = f"{_name(sample)}_S{self._numbers[sample.id]}_L001_R1_001.fastq.gz"
        where = f" in {listed([*_projects(sample)])}" if self._by_project and _projects(sample) else ""
        cause = f"no file{where} is named like {example}"
        if suspects := self._suspects(sample):
            raise UnclearError(f"its files are missing: {cause}; the nearest: {listed(suspects)}")
        if not self._claims:
            raise UnclearError(f"its files are missing: {cause}{self._nearest.to(example)}")
        self.notes[sample.id].append(cause + self._nearest.to(example))

    def _suspects(self, sample: Sample) -> list[PurePosixPath]:
        """Stray files with its S number or nearly its name. Where S numbers can't tell, any similar name will do."""
        self._spellings_compared += len(self._strays)
        if self._spellings_compared > _MAX_SPELLINGS:
            return [*self._strays][:1]
        names, number, suspects = [*map(_roughly, _names(sample))], self._numbers[sample.id], []
        for path, (name, its_number) in self._strays.items():
            named, numbered = _roughly(name) in names, self._in_run_order and its_number == number
            if self._is_foreign(sample, path):
                suspect = named and its_number in (0, number)
            elif self._in_run_order and its_number:
                suspect = named or numbered
            else:
                suspect = named or bool(get_close_matches(_roughly(name), names, 1, 0.7))
            if suspect:
                suspects.append(path)
        return suspects
