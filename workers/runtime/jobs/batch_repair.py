"""Repairing a batch: some of its samples run again, and their new jobs take the place of the old.

A repair is one transaction, which watches the batch's record and the jobs that it replaces. So of two at once the
second sees the first's jobs, a batch cannot end or be deleted in the middle of one, and a crash leaves all or nothing.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from workers.engine.input.samples.wording import listed
from workers.engine.kinds import KINDS
from workers.runtime.jobs.batch_outcome import Outcome, outcomes, reopened
from workers.runtime.jobs.batch_reruns import RerunFiles, shared_inputs
from workers.runtime.jobs.batches import sample_job
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.sources import fingerprint, gather_files
from workers.runtime.jobs.submission import Submission, admit, check_repeated
from workers.store.backends.database import Transaction, digest
from workers.store.errors import ConflictError, InvalidRequestError
from workers.store.input.uploads import Upload
from workers.store.records import new_id
from workers.store.records.batches import BatchRecord, RepairRecord, Rerun, SampleStatus
from workers.store.records.files import FileRecord
from workers.store.records.jobs import Idempotency
from workers.store.records.keys import Key
from workers.store.store import Store

MAX_REPAIRS = 1000
"""Of one batch. It also stops a LIMS that answers each failure with another repair."""


@dataclass(frozen=True)
class RepairOrder:
    """A text that stands for a file is its id, an absolute path or a reference."""

    by: Key
    samples: Sequence[str] = ()
    statuses: Sequence[SampleStatus] = ()
    replacements: Sequence[str | Upload] = ()
    """Each takes the place of the file with its name."""
    files: Mapping[str, Sequence[str | Upload]] = field(default_factory=dict)
    """By sample, all its files."""
    reason: str = ""
    callback_url: str | None = None
    idempotency_key: str | None = None

    def idempotency(self) -> Idempotency | None:
        if self.idempotency_key is None:
            return None
        files = {sample: [*map(fingerprint, sources)] for sample, sources in self.files.items()}
        chosen = sorted({*self.samples}), sorted({*self.statuses})
        request = [*chosen, [*map(fingerprint, self.replacements)], files, self.reason, self.callback_url]
        return Idempotency(key=digest(self.idempotency_key), request=digest(request))


def repair_batch(lifecycle: Lifecycle, batch_id: str, order: RepairOrder) -> None:
    """Under an idempotency key that the batch has had, it does nothing."""
    store, idempotency = lifecycle.store, order.idempotency()

    def is_repeated(batch: BatchRecord) -> bool:
        if idempotency and (earlier := store.batches.find_repair(batch, idempotency.key)):
            check_repeated(earlier, idempotency)
            return True
        return False

    def accept(tx: Transaction) -> None:
        batch = store.batches.get(order.by.project, batch_id, tx)
        if is_repeated(batch):
            return
        if batch.deleting:
            raise ConflictError("the batch is being deleted")
        if batch.repairs >= MAX_REPAIRS:
            raise ConflictError(f"the batch has had {MAX_REPAIRS:,} repairs, which is the most: submit a new one")
        repair = RepairRecord(
            number=batch.repairs + 1,
            reason=order.reason,
            reruns=_rerun(lifecycle, tx, batch, order),
            idempotency=idempotency,
        )
        store.batches.add_repair(tx, batch, repair)
        store.audit.record(tx, order.by, "batch.repair", batch.id, listed([each.sample for each in repair.reruns]))

    try:
        store.transact(accept)
    except ConflictError:  # perhaps with the jobs that a twin of this request has just made
        if not is_repeated(store.batches.get(order.by.project, batch_id)):
            raise


def _rerun(lifecycle: Lifecycle, tx: Transaction, batch: BatchRecord, order: RepairOrder) -> list[Rerun]:
    store, contents = lifecycle.store, lifecycle.store.batches.contents(batch)
    standing = {each.sample.id: each for each in outcomes(store, contents.samples)}
    if unknown := [id_[:64] for id_ in dict.fromkeys([*order.samples, *order.files]) if id_ not in standing]:
        raise InvalidRequestError(
            f"the batch has no sample {listed([*map(repr, unknown)])}; it has {listed([*standing])}"
        )
    found = RerunFiles(store, batch, contents, standing)
    found.give(order.files, order.replacements, among=order.samples)
    chosen = _ended(store, tx, _choose(standing.values(), order, found.given))
    reads = found.of(chosen)

    request = _submission(batch, order)
    queue, shared = admit(lifecycle, request, len(chosen)), shared_inputs(store, tx, batch, contents)
    files = gather_files(store, tx, batch.project, (s for each in reads.values() for s in each.files), batch=batch.id)
    samples, reruns = {sample.id: sample for sample in contents.samples}, []
    for each in chosen:
        id_, old = each.sample.id, each.job
        own, by_hand = [files[source] for source in reads[id_].files], each.sample.by_hand or id_ in found.given
        changes = {"job": new_id(), "error": None, "warnings": reads[id_].notes, "by_hand": by_hand}
        sample = samples[id_] = each.sample.model_copy(update=changes)
        job = sample_job(request, queue, batch.id, sample, own, shared, replaces=each.sample.job)
        lifecycle.create(tx, job)
        if old:
            store.jobs.save(tx, old, old.model_copy(update={"replaced_by": job.id}))
        store.batches.count_rerun(tx, batch.id, each.sample, old)
        kept = {*map(_version, each.files)}
        reruns.append(
            Rerun(
                sample=id_,
                job=job.id,
                new_files=[file.name for file in own if _version(file) not in kept],
                earlier_job=each.sample.job,
                earlier_status=each.status,
                earlier_error=each.error,
            )
        )

    own_files = [*dict.fromkeys([*contents.own_files, *(each.id for each in files.values() if each.batch == batch.id)])]
    repaired = contents.model_copy(
        update={"samples": [*samples.values()], "own_files": own_files, "left_out": found.left_out}
    )
    left = (each for id_, each in standing.items() if id_ not in reads)
    state = {
        "repairs": batch.repairs + 1,
        "callback_url": order.callback_url or batch.callback_url,
        "cancelled": batch.cancelled and any(each.status in ("cancelled", "queued", "running") for each in left),
    }
    store.batches.save(tx, reopened(batch, contents, repaired).model_copy(update=state), repaired)
    return reruns


def _choose(standing: Iterable[Outcome], order: RepairOrder, given: Collection[str]) -> list[Outcome]:
    named = {*order.samples, *given}
    statuses = order.statuses or (() if named else ("failed", "cancelled"))
    if chosen := [each for each in standing if each.sample.id in named or each.status in statuses]:
        return chosen
    raise ConflictError(f"no sample of the batch is {' or '.join(statuses)}: name the samples to run again")


def _ended(store: Store, tx: Transaction, chosen: Sequence[Outcome]) -> list[Outcome]:
    """With their jobs as they are now, and must be at the commit."""
    watched = [each._replace(job=store.jobs.find(each.job.id, tx)) if each.job else each for each in chosen]
    if unfinished := [each.sample.id for each in watched if each.job and not each.job.ended]:
        raise ConflictError(f"these samples' jobs have not ended: {listed(unfinished)}; wait for them, or cancel them")
    return watched


def _version(file: FileRecord) -> object:
    """The same for as long as a file is. One in place is registered anew for each job."""
    return (file.path, file.stamp) if file.path else file.id


def _submission(batch: BatchRecord, order: RepairOrder) -> Submission:
    kind = KINDS[batch.kind]
    params = kind.params.model_validate(batch.params)
    return Submission(order.by, kind, {}, params, batch.metadata, batch.requested_device, order.callback_url, None)
