"""What can go wrong. Each message names the cause."""


class Error(Exception):
    """Any failure that the client can explain."""

    def __str__(self) -> str:
        return str(self.args[0])


class InputError(Error):
    """A file or an argument is at fault, so the same call would fail again."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        place = f"{self.file}, line {self.line}" if self.line else self.file
        return f"{place}: {self.cause}" if self.file else self.cause


class JobError(Error):
    """A job was cancelled, or failed through no fault of its input; or some of a batch's samples did not succeed."""


class RefusedError(Error):
    """The server, or a proxy before it, answered with the HTTP status `status`."""

    def __init__(self, cause: str, status: int) -> None:
        super().__init__(cause, status)
        self.status = status


class NotFoundError(RefusedError):
    """The key's project has no such job, batch, file or reference."""


class ConnectionLostError(Error):
    """The server could not be reached, or its answer was broken off."""
