"""A program that pickles a workbook's table: `python sheets.py BOOK TABLE SHEET PREFERRED`.

It runs in a process of its own, because calamine holds a sheet as a full rectangle. One cell in a
far corner, or a damaged file, could otherwise take all memory or end the user's notebook.
"""

import json
import pickle
import sys
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum, load_workbook


def filled_rows(book: CalamineWorkbook, name: str) -> dict[int, list[Any]]:
    """A sheet's rows by their numbers. A merged cell holds for all its rows."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except Exception:  # the OpenDocument reader knows of no merged cells
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return {number: row for number, row in enumerate(rows, 1) if row.count(None) < len(row)}


def main(path: str, wanted: Any, preferred: Any) -> tuple[str | None, list[str], Any]:
    """The name of the sheet that was read, the names of the visible ones, and its rows."""
    with Path(path).open("rb") as file:  # given a path, calamine would go by its suffix
        book = load_workbook(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        by_position = dict(enumerate(visible))
        names = [wanted] if wanted in book.sheet_names else [by_position.get(wanted, "")]
    else:
        names = [preferred] if preferred in visible else visible
    tables = {name: filled_rows(book, name) for name in names if name}
    sizes = {
        name: sum(len(row) - row.count(None) for row in rows.values())
        for name, rows in tables.items()
    }
    largest = max(sizes, key=sizes.__getitem__, default=None)
    return largest, visible, tables.get(largest or "")


if __name__ == "__main__":
    found = main(sys.argv[1], json.loads(sys.argv[3]), json.loads(sys.argv[4]))
    Path(sys.argv[2]).write_bytes(pickle.dumps(found))
