"""Read a long table without ever holding it as text, once its first rows have shown the way.

`marks` has each column's decimal mark: empty if that is not yet known, None if it is no number.
"""

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress, islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from evo_lib.dataset import cells
from evo_lib.dataset.columns import whole_if_possible
from evo_lib.dataset.layout import Layout
from evo_lib.dataset.pattern import Row

BATCH_CELLS = 15_000  # few enough to stay in the processor's cache
AS_NAN = {spelt: "nan" for word in cells.MISSING for spelt in (word, word.upper(), word.title())}


def read_regular(text: TextIO, layout: Layout, marks: list[str | None]) -> pd.DataFrame | None:
    """Let pandas read it, many times faster. None if a row turns up that needs a closer look."""
    numbered = [place for place, mark in enumerate(marks) if mark is not None]
    decimals, separator = {*marks} - {None}, layout.options.separator
    if len(decimals) != 1 or separator in (" ", "  ") or layout.first == len(layout.top):
        return None
    if layout.blank or (layout.keep_all and layout.width == 1):  # pandas would drop blank rows
        return None
    for _ in islice(text, layout.numbers[layout.first] - 1):
        pass
    try:
        frame = pd.read_csv(
            text,
            sep=separator,
            engine="c",
            header=None,
            skipinitialspace=True,
            decimal=decimals.pop() or "\1",  # if it is unknown, any mark must fail
            dtype=dict.fromkeys(range(len(marks)), object) | dict.fromkeys(numbered, float),
            keep_default_na=False,
            na_values=dict.fromkeys(numbered, tuple(AS_NAN)),
        )
    except ValueError:
        return None
    if frame.shape[1] != len(marks):
        return None
    # pandas pads short rows and lets a stray quote swallow lines, both without a word.
    last = frame[layout.pattern.reach - 1]
    words = ("\0".join(["", *map(str, pd.unique(frame[at]))]) for at in frame if at not in numbered)
    if last.isna().any() or last.eq("").any() or any(re.search("\n|\0# ", w) for w in words):
        return None
    if layout.pattern.is_total(frame.iloc[-1].fillna("").tolist()):
        return None
    columns = {
        at: whole_if_possible(c.to_numpy()) if at in numbered else c for at, c in frame.items()
    }
    return pd.DataFrame(columns, copy=False)


def read_in_batches(rows: Iterator[Row], marks: list[str | None]) -> pd.DataFrame:
    """Keep numbers as floats, and each text once."""
    stores: list[Any] = [array("d") for _ in marks]
    seen: list[dict[Any, Any]] = [{} for _ in marks]
    while batch := list(islice(rows, max(BATCH_CELLS // len(marks), 30))):
        for place, column in enumerate(zip(*batch, strict=True)):
            if floats := _floats(column, marks[place]):
                stores[place].extend(floats)
                continue
            if isinstance(stores[place], array):
                stores[place] = stores[place].tolist()
            stores[place].extend(map(seen[place].setdefault, column, column))
    columns = (
        whole_if_possible(np.frombuffer(store))
        if isinstance(store, array)
        else pd.Series(store, dtype=object)
        for store in stores
    )
    return pd.DataFrame(dict(enumerate(columns)), copy=False)


def _floats(column: tuple[Any, ...], mark: str | None) -> "array[float] | None":
    """The cells as floats, if each is surely a number or missing."""
    if mark is None:
        return None
    with suppress(TypeError, ValueError):  # the quick way, for cells in Python's own spelling
        text = "\n".join(column)
        if mark == "" and ("." in text or "," in text):
            return None
        if "_" not in text and not (mark == "," and "." in text):
            plain = [cell.replace(",", ".") for cell in column] if mark == "," else column
            return array("d", [float(AS_NAN.get(cell, cell)) for cell in plain])
    floats = array("d", [cells.number(cell, mark or ".") for cell in column])
    unread = set(compress(column, np.isnan(floats).tolist()))
    return floats if all(cells.key(cell) in cells.MISSING for cell in unread) else None
