"""What the service refuses. Each message is written for the user."""


class SetupError(OSError):
    """The service cannot start as it is set up."""


class LostDataError(SetupError):
    """Redis has less than it acknowledged."""


class DamagedError(Exception):
    """Stored bytes are no longer those that were written."""


class DamagedPartError(Exception):
    """A table's batch, by its number, or else its index, is not as it was written."""

    def __init__(self, batch: int | None) -> None:
        self.batch = batch


class RefusalError(Exception):
    """A request cannot be met, and has changed nothing."""


class NotFoundError(RefusalError):
    """The project has no such record."""


class InvalidRequestError(RefusalError):
    """The request itself is at fault."""


class ConflictError(RefusalError):
    """The state of a job, a file or the pool forbids it for now."""


class TooLargeError(RefusalError):
    """More was sent than a limit allows."""


class QueueFullError(RefusalError):
    """Too many jobs are waiting."""


class StoreFullError(RefusalError):
    """Redis has no room for more."""


class NotReadyError(RefusalError):
    """The service cannot do it for now."""


def no_such(thing: str, id_: str) -> NotFoundError:
    return NotFoundError(f"there is no {thing} with the id {id_[:64]!r}")
