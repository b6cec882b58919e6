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
        texts = {clean(cell): cell for cell in reversed(spellings)}  # so that the commonest stays
        if len(texts) > 1 and (match_case or any(map(CASE_COUNTS.search, texts))):
            labels |= {_storable(cell): [] for cell in texts.values()}
        else:
            labels[_storable(spellings[0])] = sorted(texts.keys() - {clean(spellings[0])})
    return labels


def _storable(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    return cell if isinstance(cell, str | int | float) else clean(cell)


def positions(
    column: pd.Series, labels: Sequence[Any], missing: Collection[str] = ()
) -> np.ndarray:
    """Each cell's position among the labels, or else BLANK or UNSEEN.

    A label is found by its spelling, or else by what it can mean: 2.5 is "2,50", and True is 1.
    """
    codes, cells = distinct(column)
    exact = {clean(label): place for place, label in enumerate(labels)} | {"": BLANK}
    found = np.array([exact.get(clean(cell), UNSEEN) for cell in cells])
    if len(unseen := np.flatnonzero(found == UNSEEN)):
        places = dict.fromkeys(missing, BLANK)
        for forms in reversed(_forms(labels)):
            places |= {form: place for place, form in enumerate(forms) if not pd.isna(form)}
        for code, *forms in zip(unseen, *_forms([cells[code] for code in unseen]), strict=True):
            found[code] = next((places[form] for form in forms if form in places), UNSEEN)
    return found[codes]


def _forms(cells: Sequence[Any]) -> list[Any]:
    """The cells in each form in which they may be compared, the surest first."""
    keys = [{"true": "1", "false": "0"}.get(key(cell), key(cell)) for cell in cells]
    texts = pd.Series([clean(cell) for cell in cells], dtype=object)
    numbers = [spelling.numbers(texts, mark) for mark in ".,"]
    dates = [moments.dates(texts, dayfirst) for dayfirst in (True, False)]
    dates.sort(key=pd.Series.count, reverse=True)  # the order that fits more cells is likelier
    return [keys, *numbers, *dates, moments.durations(texts)]
