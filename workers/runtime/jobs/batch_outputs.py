"""A batch whose samples are an earlier batch's, with the files that its jobs gave back."""

from collections import defaultdict
from typing import NamedTuple

from workers.engine.input.samples.wording import listed
from workers.engine.kinds import KINDS
from workers.runtime.jobs.batch_outcome import Outcome, outcomes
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
    """A sample without all its outputs is left out, and named. With no row it cannot be taken for a negative."""
    try:
        batch = store.batches.get(project, batch_id)
    except NotFoundError as error:
        raise InvalidRequestError(f"from_batch: {error}") from None
    if not KINDS[batch.kind].outputs:
        giving = " or ".join(name for name, kind in KINDS.items() if kind.outputs)
        raise InvalidRequestError(f"from_batch: a batch of {batch.kind} gives no files back; name one of {giving}")
    if not batch.ended:
        raise ConflictError(f"the batch {batch.id} has not ended: wait for it, and submit this one again")

    def lack(each: Outcome) -> str | None:
        if each.job and each.job.status == "succeeded":
            return None if store.files.all_exist(each.job.outputs) else "their files from it have been deleted"
        if each.status == "no_reads":
            return None
        return "their jobs in it " + ("failed" if each.status == "failed" else f"were {each.status}")

    contents, whole, left_out = store.batches.contents(batch), [], defaultdict(list)
    for each in outcomes(store, contents.samples):
        if cause := lack(each):
            left_out[cause].append(each.sample.id)
        else:
            whole.append(each)
    warnings = [
        f"these samples of the batch {batch.id} are left out, as {cause}: {listed(ids)}"
        for cause, ids in left_out.items()
    ]
    if not any(each.job for each in whole):
        raise InvalidRequestError("; ".join(["from_batch: no sample has files to pass on", *warnings]))
    reads = {each.sample.id: [file.id for file in each.job.outputs] if each.job else [] for each in whole}
    return PassedOn([each.sample for each in whole], contents.titles, reads, warnings)
