"""The service's log, on standard error: lines for a person at a terminal, and else a JSON object to a line.

A message about a job or a worker names it in `extra`.
"""

import json
import logging
import sys
from datetime import UTC, datetime

_FIELDS = ("job", "project", "worker")


def configure_logging(level: int | str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Plain() if sys.stderr.isatty() else _Json())
    logging.basicConfig(level=level, handlers=[handler])


def _fields(record: logging.LogRecord) -> dict[str, str]:
    return {name: value for name in _FIELDS if (value := getattr(record, name, None))}


class _Plain(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={value}" for name, value in _fields(record).items())
        return " ".join([self.formatTime(record), record.levelname, *fields, super().format(record)])


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        entry = {"time": time, "level": record.levelname.lower(), "pid": record.process, "message": record.getMessage()}
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry | _fields(record))
