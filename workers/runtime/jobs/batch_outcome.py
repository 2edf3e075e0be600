"""What has become of a batch's samples, and what the batch says of them when it ends."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from workers.engine.input.samples.wording import listed
from workers.engine.kinds import KINDS
from workers.store.records import now
from workers.store.records.batches import BatchRecord, BatchSample, SampleStatus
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
    return batch.model_copy(
        update={
            "status": "succeeded" if whole else "cancelled" if batch.cancelled else "failed",
            "finished_at": now(),
            "no_reads": [each.sample.id for each in ended if each.status == "no_reads"],
            "warnings": [*batch.warnings, *warnings, *_jobs_warnings(ended)],
        }
    )


def _jobs_warnings(ended: Sequence[Outcome]) -> list[str]:
    """Each once, with its samples. The commonest come first, as they are about what all samples share."""
    samples = defaultdict(list)
    for each in ended:
        if each.job and each.status == "succeeded":
            for warning in each.job.warnings:
                samples[warning].append(each.sample.id)
    ranked = sorted(samples.items(), key=lambda item: -len(item[1]))
    shown = [f"sample{'s' * (len(ids) > 1)} {listed(ids)}: {warning}" for warning, ids in ranked[:_MAX_WARNINGS]]
    return shown + ([f"{more:,} more warnings are in the export"] if (more := len(ranked) - len(shown)) else [])
