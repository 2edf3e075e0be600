"""What spreadsheet programs save: workbooks, and text in their encodings."""

import json
import subprocess
import sys
from pathlib import Path

from workers.engine.contract.errors import InputError

Rows = list[list[str]]

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx, .xlsb and .ods; .xls
_READER = Path(__file__).with_name("workbook_reader.py")


def decode(content: bytes) -> str:
    """By its byte-order mark, or else as UTF-8, or else as Windows-1252."""
    from bs4.dammit import UnicodeDammit  # too slow to import for `--help`

    # Statistical detectors mistake short UTF-8 for Windows-1252. This goes by the order given.
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    if text is None or "\0" in text:
        raise InputError('it holds NUL bytes, so it is neither text nor a workbook: save it as "CSV UTF-8" or as .xlsx')
    return text


def is_workbook(content: bytes) -> bool:
    """Its first four bytes are enough."""
    return content.startswith(_WORKBOOK_MAGIC)


def worksheets(content: bytes) -> dict[str, Rows]:
    """The visible ones that hold anything, by name. Rows start at A1, and have no empty cells at their ends."""
    reading = subprocess.run([sys.executable, "-P", _READER], input=content, capture_output=True, check=False)
    if reading.returncode:
        raise InputError(
            "the workbook cannot be read, as it is damaged, has a password or spans too many cells: "
            'save its table as "CSV UTF-8"'
        )
    found: dict[str, Rows] = json.loads(reading.stdout)
    return found
