"""Which spellings are one label, and which label a cell means."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from evo_lib.dataset.reading import moments, spelling
from evo_lib.dataset.reading.spelling import clean, distinct, key

UNSEEN, BLANK = -2, -1
CASE_COUNTS = re.compile(r"[a-z][A-Z]|^(?i:(\w)\1)$")  # as in mW and MW, or the genotype Aa
REGION = re.compile(r"(?!NA|NO|OK)[A-Z]{2}|EMEA|APAC|Na")


def missing_among(column: pd.Series) -> set[str]:
    """The words for a missing label. NA is one, except beside empty cells or codes such as EU."""
    first = distinct(column.iloc[:1000])[1]
    is_label = column.hasnans or any(REGION.fullmatch(str(cell)) for cell in first)
    return spelling.BLANKS if is_label else spelling.BLANKS | {"na"}


def learn(column: pd.Series, missing: Collection[str], match_case: bool) -> dict[Any, list[str]]:
    """Each label in its commonest spelling, with the other spellings that count as it."""
    codes, cells = distinct(column)
    alike = defaultdict(list)
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        if key(cells[code]) not in missing:
            alike[key(cells[code])].append(cells[code])
    labels: dict[Any, list[str]] = {}
    for spellings in alike.values():
        texts = dict(zip(map(clean, reversed(spellings)), reversed(spellings), strict=True))
        if len(texts) > 1 and (match_case or any(map(CASE_COUNTS.search, texts))):
            labels |= {_storable(cell): [] for cell in texts.values()}
        else:
            labels[_storable(spellings[0])] = sorted(texts.keys() - {clean(spellings[0])})
    return labels


def _storable(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    return cell if isinstance(cell, str | int | float) else clean(cell)


def positions(
    column: pd.Series, labels: Sequence[Any], missing: Collection[str] = (), decimal: str = "."
) -> np.ndarray:
    """Each cell's position among the labels, or else BLANK or UNSEEN.

    A label is found by its spelling, or else by its meaning: 7.0 is "07", and True is 1.
    """
    codes, cells = distinct(column)
    found = np.full(len(cells), UNSEEN)
    found[-1] = BLANK

    def meaning(cell: Any) -> Any:
        value = {"true": 1, "false": 0}.get(key(cell), spelling.number(cell, decimal))
        day = moments.day(clean(cell).removesuffix(" 00:00:00"), dayfirst=True)
        return day or (key(cell) if np.isnan(value) else value)

    for form in (clean, key, meaning):
        if (found == UNSEEN).any():
            places = {form(label): place for place, label in enumerate(labels)}
            for code in np.flatnonzero(found == UNSEEN):
                found[code] = places.get(form(cells[code]), UNSEEN)
                if found[code] == UNSEEN and key(cells[code]) in missing:
                    found[code] = BLANK
    return found[codes]
