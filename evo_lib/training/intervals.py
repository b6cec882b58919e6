"""95% intervals for scores, from one bootstrap that keeps related rows together."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from evo_lib.dataset.splits import group_numbers, measured
from evo_lib.rounding import ALLOWANCE, SINGLE_PRECISION
from evo_lib.training.metrics import CLASS_MEASURES, OF_ONE_CLASS, SHARES, VALUE_MEASURES, Samples

FEWEST_ROWS, FEWEST_GROUPS = 10, 2  # for an interval
RESAMPLES, MOST_UNITS = 1000, 500
SEED = 20_240_229  # not one that the user's own shuffle is likely to have had
# A sample that happens to hold no huge error looks both better and surer than it is. So the worse
# end of a squared measure allows for this many more errors as large as the largest.
UNSEEN_ERRORS = 3


class Bootstrap:
    """Resamples of some rows: of whole groups, of blocks of time, or else of single rows."""

    def __init__(self, rows: pd.DataFrame, group: str | None = None, time: str | None = None):
        rng, self.is_related = np.random.default_rng(SEED), group in rows or time in rows
        if time in rows:
            order = np.argsort(measured(rows[time]), kind="stable")
            blocks = np.clip(len(rows) // 100, 5, 10)  # long, so that one says little of the next
            units = np.argsort(order) * blocks // len(rows)
        else:
            units = group_numbers(rows[group]) if group in rows else np.arange(len(rows))
        units = pd.factorize(units)[0]
        # Pooling independent units at random keeps their spread, and bounds the work.
        self.units = rng.permutation(units.max() + 1)[units] % MOST_UNITS
        self.count = count = int(self.units.max()) + 1
        self.is_possible = len(rows) >= FEWEST_ROWS and count >= FEWEST_GROUPS
        drawn = rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)
        self.weights = np.vstack([np.ones(count), drawn])  # the rows themselves come first
        self.quantile = stdtrit(max(count - 1, 1), 0.975) if self.is_related else ndtri(0.975)

    def samples(self, truth: Any, predictions: Any, decided: Any = None) -> Samples:
        return Samples(truth, predictions, decided, self.units, self.weights)

    def deviation(self, scores: np.ndarray) -> float:
        """The standard error of the first score, going by those of the resamples."""
        return float(pd.Series(scores[1:]).std() * np.sqrt(self.count / max(self.count - 1, 1)))

    @np.errstate(all="ignore")
    def scores(self, truth: Any, predictions: Any, decided: Any = None) -> pd.DataFrame:
        """Every measure, with the `low` and `high` ends of a 95% interval for other such rows."""
        samples, table = self.samples(truth, predictions, decided), {}
        for name in CLASS_MEASURES if samples.of_classes else VALUE_MEASURES:
            scores, ends = samples.measure(name), [np.nan, np.nan]
            if self.is_possible and not np.isnan(scores[0]):
                if name in SHARES:
                    found = self._share(samples, name, scores)
                else:
                    found = self._loss(samples, name)
                ends = [min(*found, scores[0]), max(*found, scores[0])]
            table[name] = [scores[0], *ends]
        frame = pd.DataFrame.from_dict(table, "index", columns=["score", "low", "high"])
        return frame.rename_axis("measure")

    def _share(self, samples: Samples, name: str, scores: np.ndarray) -> list[float]:
        """Wilson's interval, for as many independent rows as the resamples show these to be worth.

        That is the method of Korn and Graubard (1998). Rows are never worth more than their count.
        """
        count = _rows_behind(samples, name) / self._design_effect(samples)
        share, deviation, z = min(scores[0], 1), self.deviation(scores), self.quantile
        if deviation > ALLOWANCE and 0 < share < 1:
            count = min(count, share * (1 - share) / deviation**2)
        centre = (share * count + z**2 / 2) / (count + z**2)
        reach = z * np.sqrt(share * (1 - share) * count + z**2 / 4) / (count + z**2)
        return [max(centre - reach, 0), min(centre + reach, 1)]

    def _design_effect(self, samples: Samples) -> float:
        """How many rows are worth one, going by the Brier score, which varies even if none errs."""
        losses = samples.ratio("brier")[0]
        if not self.is_related or not losses.std():
            return 1
        return max(1, self.deviation(samples.measure("brier")) ** 2 * len(losses) / losses.var())

    def _loss(self, samples: Samples, name: str) -> list[float]:
        """The bootstrap-t interval, which allows for the long tail of rare large losses."""
        losses, sizes = map(samples.by_unit, samples.ratio(name))
        weights = self.weights
        ratios = weights @ losses / (weights @ sizes)
        squares = (weights * (losses - ratios[:, None] * sizes) ** 2).sum(axis=1)
        errors = np.sqrt(squares) / (weights @ sizes)
        studentised = ((ratios - ratios[0]) / errors)[errors > SINGLE_PRECISION * errors[0]]
        low, high = np.quantile(studentised, [0.025, 0.975]) if len(studentised) else (0, 0)
        least = self.quantile * np.sqrt(self.count / (self.count - 1))
        ends = ratios[0] - errors[0] * np.array([max(high, least), min(low, -least)])
        if name in ("rmse", "r2"):
            ends[1] += UNSEEN_ERRORS * samples.ratio(name)[0].max() / sizes.sum()
        return list(samples.from_ratio(name, ends.clip(0)))


def _rows_behind(samples: Samples, name: str) -> float:
    """The number of rows of which the measure is a share."""
    if name == "accuracy":
        return len(samples.truth)
    either = samples.actual + samples.claimed - samples.hits
    sizes = {"precision": samples.claimed, "f1": either}.get(name, samples.actual)[0]
    if name in OF_ONE_CLASS and samples.classes == 2:
        return sizes[1]
    # A mean over the classes is as unsure as if each had the harmonic mean of their sizes.
    return np.count_nonzero(sizes) ** 2 / np.sum(1 / sizes[sizes > 0])
