"""What has become of a batch's samples, and what the batch says of them when it ends."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.reads import about_files, about_left_out
from workers.engine.input.samples.wording import listed
from workers.engine.kinds import KINDS
from workers.store.records import now
from workers.store.records.batches import BatchContents, BatchRecord, BatchSample, SampleStatus
from workers.store.records.files import FileRecord
from workers.store.records.jobs import JobRecord
from workers.store.store import Store

_MAX_WARNINGS = 50


class Outcome(NamedTuple):
    sample: BatchSample
    job: JobRecord | None

    @property
    def status(self) -> SampleStatus:
        if self.job is None:
            return "deleted" if self.sample.job else "failed" if self.sample.error else "no_reads"
        return "no_reads" if KINDS[self.job.kind].had_no_reads(self.job.summary) else self.job.status

    @property
    def error(self) -> str | None:
        failure = self.job and self.job.error
        return str(InputError(failure.cause, failure.file, failure.line)) if failure else self.sample.error

    @property
    def files(self) -> list[FileRecord]:
        """The sample's own, as its job had them."""
        return self.job.inputs[KINDS[self.job.kind].roles[0].name] if self.job else []

    @property
    def warnings(self) -> list[str]:
        return self.sample.warnings + (self.job.warnings if self.job else [])


def outcomes(store: Store, samples: Sequence[BatchSample]) -> list[Outcome]:
    jobs = {job.id: job for job in store.jobs.find_all(sample.job for sample in samples if sample.job)}
    return [Outcome(sample, jobs.get(sample.job or "")) for sample in samples]


def concluded(store: Store, batch: BatchRecord) -> BatchRecord:
    """Once all its jobs have ended."""
    ended = outcomes(store, store.batches.contents(batch).samples)
    whole = batch.counts["succeeded"] + batch.counts["no_reads"] == batch.samples
    empty = [each.sample.id for each in ended if each.job and each.status == "no_reads"]
    warnings = [f"these samples' files hold no reads, so they are not negative: {listed(empty)}"] if empty else []
    warnings += [*_about_versions(ended), *_jobs_warnings(ended)]
    return batch.model_copy(
        update={
            "status": "succeeded" if whole else "cancelled" if batch.cancelled else "failed",
            "finished_at": now(),
            "no_reads": [each.sample.id for each in ended if each.status == "no_reads"],
            "warnings": [*batch.warnings, *warnings],
            "closing_warnings": len(warnings),
        }
    )


def reopened(batch: BatchRecord, before: BatchContents, contents: BatchContents) -> BatchRecord:
    """With those contents in place of the ones `before`, and without what it said of these, or when it ended."""
    opening, outdated = batch.warnings[: len(batch.warnings) - batch.closing_warnings], {*_about_contents(before)}
    return batch.model_copy(
        update={
            "status": "queued",
            "finished_at": None,
            "warnings": [*(warning for warning in opening if warning not in outdated), *_about_contents(contents)],
            "closing_warnings": 0,
        }
        | without_jobs(contents.samples)
    )


def without_jobs(samples: Sequence[BatchSample]) -> dict[str, Any]:
    """What a batch's record says of its samples that have no file."""
    return {
        "jobless": sum(not sample.job for sample in samples),
        "not_passed_on": sum(bool(sample.error) for sample in samples),
        "no_reads": [sample.id for sample in samples if not (sample.job or sample.error)],
    }


def about_errors(samples: Sequence[BatchSample]) -> list[str]:
    """Warnings of the samples for which an earlier batch passed nothing on."""
    lacking = defaultdict(list)
    for sample in samples:
        if sample.error:
            lacking[sample.error].append(sample.id)
    return [_about(ids, cause) for cause, ids in lacking.items()]


def _about_contents(contents: BatchContents) -> list[str]:
    samples = contents.samples
    has_files = {sample.id: bool(sample.job) for sample in samples if not sample.error}
    notes = {sample.id: sample.warnings for sample in samples}
    return [*about_left_out(contents.left_out), *about_files(has_files, notes), *about_errors(samples)]


def _about(ids: Sequence[str], warning: str) -> str:
    return f"sample{'s' * (len(ids) > 1)} {listed(ids)}: {warning}"


def _about_versions(ended: Sequence[Outcome]) -> list[str]:
    """A repair may come after an upgrade that changed what a figure means."""
    versions = {each.job.version for each in ended if each.job and each.status == "succeeded"}
    if len(versions) < 2:
        return []
    return [f"its samples ran on different versions of seqwarp ({listed([*versions])}): to compare them, run all again"]


def _jobs_warnings(ended: Sequence[Outcome]) -> list[str]:
    """Each once, with its samples. The commonest come first, as they are about what all samples share."""
    samples = defaultdict(list)
    for each in ended:
        if each.job and each.status == "succeeded":
            for warning in each.job.warnings:
                samples[warning].append(each.sample.id)
    ranked = sorted(samples.items(), key=lambda item: -len(item[1]))
    shown = [_about(ids, warning) for warning, ids in ranked[:_MAX_WARNINGS]]
    return shown + ([f"{more:,} more warnings are in the export"] if (more := len(ranked) - len(shown)) else [])
