"""Workbooks, as another library writes them, and text in each encoding."""

import datetime
import io
import random

import openpyxl
import pytest

from workers.engine.contract.errors import InputError
from workers.engine.input.spreadsheets import decode, is_workbook, worksheets


def workbook(hidden=(), **sheets):
    book = openpyxl.Workbook()
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for place, value in cells.items():
            sheet[place] = value
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_cells_are_the_text_that_a_person_sees_where_they_see_it():
    cells = {"B2": 3.0, "C2": 0.1 + 0.2, "D2": True, "A3": "007", "B3": datetime.date(2026, 3, 1), "A4": "#N/A"}
    content = workbook(run=cells | {"B4": 202603010001}, lists={"A1": "x"}, hidden=["lists"])
    rows = [[], ["", "3", "0.3", "TRUE"], ["007", "2026-03-01"], ["#N/A", "202603010001"]]
    assert is_workbook(content) and not is_workbook(b"PKD1,ACGT\n")
    assert worksheets(content) == {"run": rows}


def test_each_worksheet_is_given_by_its_name():
    content = workbook(old={"A1": "a"}, new={"A1": "b"})
    assert worksheets(content) == {"old": [["a"]], "new": [["b"]]}


@pytest.mark.parametrize(
    "make",
    [
        lambda: workbook(corners={"A1": 1, "XFD1048576": 1}),
        lambda: workbook(far={"XFD1048576": 1}),
        lambda: workbook(run={"A1": 1})[:900],
    ],
    ids=["corners", "far", "cut"],
)
def test_a_workbook_that_is_vast_or_damaged_is_refused(make):
    with pytest.raises(InputError, match="the workbook cannot be read"):
        worksheets(make())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_texts_come_back_whole(encoding):
    choose = random.Random(1).choices
    words = ["liver", ",", "\r\n", "é", "Müller", "5 µl", "37 °C", "5\u2019-", "\xa0", "€"]
    words += [] if encoding == "cp1252" else ["Δ", "β", "样本"]
    for length in range(400):
        text = "x".join(choose(words, k=1 + length % 8))
        assert decode(text.encode(encoding)) == text


def test_what_is_not_text_is_refused():
    with pytest.raises(InputError, match="neither text nor a workbook"):
        decode(b"\x1f\x8b\x08\x00\x00\x00")
