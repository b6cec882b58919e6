"""A table's rows, split and encoded for training. The work is kept until the rows are edited."""

import threading
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evo_lib.dataset.encoding import Encoder
from evo_lib.dataset.table import Dataset
from evo_lib.stopping import checkpoint
from evo_lib.training.model import chunks


class Rows(NamedTuple):
    """Some rows of a table, encoded."""

    positions: np.ndarray
    inputs: np.ndarray
    truth: np.ndarray  # class positions, or values in the user's units


class Fold(NamedTuple):
    """Rows to learn from, and rows to predict."""

    encoder: Encoder
    seed: int  # of the initial weights and of the order of rows
    targets: np.ndarray  # of the rows that are learnt, as the loss takes them
    learnt: Rows
    asked: Rows

    def reseeded(self, shift: int) -> "Fold":
        return self._replace(seed=(self.seed + shift) % 2**64)


class Folds:
    """Encoded folds, which are made again when they are asked for with other or edited rows."""

    _copy: Dataset

    def __init__(self) -> None:
        self._data: Dataset | None = None
        self._lock = threading.Lock()  # or two threads would each encode a large table

    def __reduce__(self) -> tuple[Any, ...]:
        return Folds, ()  # a worker encodes for itself

    def get(self, data: Dataset, scale: bool, seed: int, split: int | str, bins: int) -> list[Fold]:
        with self._lock:
            if data is not self._data or _edited(data, self._copy, split == "all"):
                self._data = None  # in case of Ctrl-C
                self._copy = replace(
                    data, train=data.train.copy(), test=data.test.copy(), roles=data.roles.copy()
                )
                self._kept = lru_cache(maxsize=8)(partial(encode_folds, self._copy))
                self._data = data
            return self._kept(scale, seed, split, bins)


def true_values(data: Dataset, rows: pd.DataFrame) -> np.ndarray:
    """The targets of the table's training or test rows, as class positions or in their units."""
    cells = rows[data.target]
    return pd.Index(data.classes).get_indexer(cells) if data.classes else cells.to_numpy(float)


def _edited(data: Dataset, copy: Dataset, with_test: bool) -> bool:
    """Comparing takes a tenth of the time of a fingerprint, so every trial can afford it."""
    if with_test and not copy.test.equals(data.test):
        return True
    return data.roles != copy.roles or not copy.train.equals(data.train)


def encode_folds(data: Dataset, scale: bool, seed: int, split: int | str, bins: int) -> list[Fold]:
    """`split` folds; or one that learns the training rows and is asked "all" rows or "none"."""

    def fold(number: int, learnt: np.ndarray, asked: np.ndarray) -> Fold:
        encoder = Encoder.fit(data, learnt, scale, bins)
        (own_seed,) = np.random.SeedSequence([seed, number]).generate_state(1, np.uint64)
        rows = [_encode(encoder, data, data.train, part) for part in (learnt, asked)]
        return Fold(encoder, int(own_seed), encoder.targets(data.train)[learnt], *rows)

    if isinstance(split, int):
        return [fold(number, *rows) for number, rows in enumerate(data.folds(split, seed), 1)]
    whole = fold(0, np.arange(len(data.train)), np.arange(0))
    if split == "all":
        test = _encode(whole.encoder, data, data.test, np.arange(len(data.test)))
        both = [np.concatenate(parts) for parts in zip(whole.learnt, test, strict=True)]
        whole = whole._replace(asked=Rows(*both))
    return [whole]


def _encode(encoder: Encoder, data: Dataset, table: pd.DataFrame, positions: np.ndarray) -> Rows:
    inputs = np.empty((len(positions), encoder.width), np.float32)
    for part in chunks(len(positions), encoder):
        checkpoint()
        inputs[part] = encoder.inputs(table.iloc[positions[part]])
    return Rows(positions, inputs, true_values(data, table)[positions])
