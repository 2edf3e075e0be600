"""A batch whose samples are an earlier batch's, with the files that its jobs gave back."""

from typing import NamedTuple

from workers.engine.kinds import KINDS
from workers.runtime.jobs.batch_outcome import Outcome, about_errors, outcomes
from workers.store.errors import ConflictError, InvalidRequestError, NotFoundError
from workers.store.records.batches import BatchSample
from workers.store.store import Store


class PassedOn(NamedTuple):
    samples: list[BatchSample]
    titles: list[str]
    reads: dict[str, list[str]]
    """The ids of each sample's files."""
    warnings: list[str]


def passed_on(store: Store, project: str, batch_id: str) -> PassedOn:
    """A sample without all its outputs has failed here too, so that it is neither lost nor taken for a negative."""
    try:
        batch = store.batches.get(project, batch_id)
    except NotFoundError as error:
        raise InvalidRequestError(f"from_batch: {error}") from None
    if not KINDS[batch.kind].outputs:
        giving = " or ".join(name for name, kind in KINDS.items() if kind.outputs)
        raise InvalidRequestError(f"from_batch: a batch of {batch.kind} gives no files back; name one of {giving}")
    if not batch.ended:
        raise ConflictError(f"the batch {batch.id} has not ended: wait for it, and submit this one again")

    contents = store.batches.contents(batch)
    samples, reads = [], {}
    for each in outcomes(store, contents.samples):
        cause = _lack(store, batch.id, each)
        samples.append(each.sample.model_copy(update={"error": cause, "by_hand": False}))
        reads[each.sample.id] = [file.id for file in each.job.outputs] if each.job and not cause else []
    warnings = about_errors(samples)
    if not any(reads.values()):
        raise InvalidRequestError("; ".join(["from_batch: no sample has files to pass on", *warnings]))
    return PassedOn(samples, contents.titles, reads, warnings)


def _lack(store: Store, batch_id: str, outcome: Outcome) -> str | None:
    if outcome.job and outcome.job.status == "succeeded":
        exist = store.files.all_exist(outcome.job.outputs)
        return None if exist else f"its files from the batch {batch_id} have been deleted"
    if outcome.status == "no_reads":
        return None
    fate = "failed" if outcome.status == "failed" else f"was {outcome.status}"
    return outcome.sample.error or f"its job in the batch {batch_id} {fate}"
