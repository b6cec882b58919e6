"""Splits that keep classes in proportion, related rows together and the future out of the past."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evo_lib.dataset.reading.spelling import distinct, numbers

Split = tuple[np.ndarray, np.ndarray]


def measured(column: pd.Series) -> np.ndarray:
    """Numbers as floats, durations in seconds, and dates in days on their own clock."""
    if column.dtype.kind != "M":
        return numbers(column)
    moments = column.dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.asarray((moments - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def group_numbers(column: pd.Series) -> np.ndarray:
    """A number for each row's group. A row with no id is a group of its own."""
    codes = distinct(column)[0]
    return np.where(column.isna(), len(column) + np.arange(len(column)), codes)


def digest_rows(frame: pd.DataFrame, names: Iterable[str]) -> np.ndarray:
    """One 64-bit number a row, equal for rows that are identical in these columns."""
    digest = np.zeros(len(frame), np.uint64)
    for name in names:
        if frame[name].dtype.kind in "biufmM":
            hashed = pd.util.hash_array(measured(frame[name]) + 0.0)  # -0.0 becomes 0.0
        else:
            codes, values = distinct(frame[name])
            hashed = pd.util.hash_array(np.array([*map(ascii, map(str, values))], object))[codes]
        digest = digest * np.uint64(1_000_003) + hashed
    return digest


@dataclass(frozen=True)
class Splitter:
    """Rows of one unit stay together. Units are dealt out by stratum, or cut in order of time."""

    units: np.ndarray
    strata: np.ndarray
    timed: bool = False

    @classmethod
    def of(
        cls,
        rows: pd.DataFrame,
        features: list[str],
        target: str,
        task: str,
        group: str | None,
        time: str | None,
    ) -> "Splitter":
        if task == "regression":
            ranks = _earlier(rows[target].to_numpy())
            strata = ranks * min(10, len(rows) // 10) // len(rows)
        else:
            strata = distinct(rows[target])[0]
        if time is not None:
            # A row without a date is never tested on.
            return cls(np.nan_to_num(measured(rows[time]), nan=-np.inf), strata, timed=True)
        if group is not None:
            return cls(group_numbers(rows[group]), strata)
        units = digest_rows(rows, features)
        # Where the columns allow only a few different rows, equal rows are separate cases and no
        # copies, and holding all of one kind out would test on what cannot be learnt.
        if (kinds := len(pd.unique(units))) <= min(50, len(rows) / 3):
            possible = math.prod(rows[name].nunique(dropna=False) for name in features)
            units = np.arange(len(rows)) if possible <= 2 * kinds else units
        return cls(units, strata)

    def hold_out(self, share: float, seed: int) -> Split:
        if self.timed:
            elapsed = self._elapsed()
            held = elapsed >= min(1 - share, elapsed.max())
        else:
            turn = self._turns(seed)
            share = max(share, 1 / (turn.max() + 1))
            held = np.floor((turn + 1) * share + 1e-9) > np.floor(turn * share + 1e-9)
            # A class cannot be learnt if all of it is held out.
            held &= ~np.isin(turn, turn[~np.isin(self.strata, self.strata[~held])])
        return self._checked([(~held, held)], "a split")[0]

    def folds(self, count: int, seed: int) -> list[Split]:
        if self.timed:
            period = (self._elapsed() * (count + 1)).astype(int)
            if len(np.unique(period)) <= count:  # some moments hold too many rows for even cuts
                moment = np.unique(self.units, return_inverse=True)[1]
                period = moment * (count + 1) // (moment.max() + 1)
            masks = [(period <= fold, period == fold + 1) for fold in range(count)]
        else:
            dealt = self._turns(seed) % count
            masks = [(dealt != fold, dealt == fold) for fold in range(count)]
        return self._checked(masks, f"folds={count}")

    def _turns(self, seed: int) -> np.ndarray:
        """Each row's turn in a shuffled queue of units where like stands next to like."""
        unit = pd.factorize(self.units)[0]
        sizes = np.bincount(unit)
        stratum = np.empty(len(sizes), self.strata.dtype)
        stratum[unit] = self.strata
        shuffled = np.random.default_rng(seed).permutation(len(sizes))
        return np.argsort(np.lexsort((shuffled, np.log2(sizes).astype(int), stratum)))[unit]

    def _elapsed(self) -> np.ndarray:
        """For each row, the share of rows that are earlier."""
        return _earlier(self.units) / len(self.units)

    def _checked(self, masks: list[Split], purpose: str) -> list[Split]:
        if not all(side.any() for split in masks for side in split):
            raise ValueError(
                f"Too few rows for {purpose}: there are {len(np.unique(self.units))} once rows "
                "that are identical, of one group or of one moment count as one."
            )
        return [(np.flatnonzero(fit), np.flatnonzero(held)) for fit, held in masks]


def _earlier(values: np.ndarray) -> np.ndarray:
    """For each value, how many are smaller."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - counts)[places])
