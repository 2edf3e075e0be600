"""The failures that have a message for the user."""


class InputError(Exception):
    """A file or parameter is at fault, so running the job again would not help."""

    def __init__(self, cause: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(cause, file, line)
        self.cause, self.file, self.line = cause, file, line

    def __str__(self) -> str:
        if self.file is None:
            return self.cause
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.cause}"


class OverBudgetError(InputError):
    """Some of the input cannot be cut small enough for the memory budget."""


class DeviceError(Exception):
    """The device that was asked for cannot be used."""


class SelfTestError(DeviceError):
    """The device gave a wrong result."""
