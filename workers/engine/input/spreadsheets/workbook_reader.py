"""A program: from a workbook on standard input to its cells as JSON.

It has a process of its own because a workbook of 2 KB with a cell in each corner makes calamine ask for 500 GB, and
abort.
"""

import io
import json
import resource
import sys

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

_LIMITS = {resource.RLIMIT_AS: 2**29, resource.RLIMIT_CPU: 10, resource.RLIMIT_CORE: 0}
_MAX_JSON_BYTES = 2**25


def _shown(cell: object) -> str:
    match cell:
        case bool():
            return str(cell).upper()
        case float():
            return f"{cell:.15g}"  # a spreadsheet's own precision
        case CellError():
            return cell.value
    return str(cell)


def _texts(row: list[object]) -> list[str]:
    while row and row[-1] == "":
        row.pop()
    return [*map(_shown, row)]


def main() -> None:
    for limit, most in _LIMITS.items():
        resource.setrlimit(limit, (most, most))
    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    found = {}
    for each in book.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
            rows = [_texts([*row]) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
            if any(rows):
                found[each.name] = rows
    if len(text := json.dumps(found)) > _MAX_JSON_BYTES:
        sys.exit("too much text")
    print(text)


if __name__ == "__main__":
    main()
