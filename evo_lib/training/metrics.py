"""Measures of any model's predictions, and their intervals.

For classes, `truth` holds class positions and `predictions` a row of probabilities for each. For
regression, both hold values. The measures equal scikit-learn's, which take longer than a small
training: of two classes the second is the positive one, and more classes are averaged equally.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks

SHARES = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "auc")
CLASS_MEASURES = (*SHARES, "log_loss", "brier")
VALUE_MEASURES = ("rmse", "mae", "r2")
LOWER_IS_BETTER = ("log_loss", "brier", "rmse", "mae")
LABELS = {name: name.replace("_", " ") for name in CLASS_MEASURES} | {
    "f1": "F1",
    "auc": "AUC",
    "brier": "Brier score",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
FEWEST_ROWS = 10  # for an interval
Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations


def measures_for(task: str) -> tuple[str, ...]:
    """The task's measures, the default first."""
    return VALUE_MEASURES if task == "regression" else CLASS_MEASURES


def metric_for(task: str, metric: str | None) -> str:
    """The name of the metric that the user asked for, or of the task's default."""
    if metric is None:
        return measures_for(task)[0]
    name = metric.lower().replace(" ", "_") if isinstance(metric, str) else metric
    return checks.choice(f"metric, for a {task} task,", name, measures_for(task))


def as_error(name: str, score: float) -> float:
    """The score as something to minimise."""
    return score if name in LOWER_IS_BETTER else 1 - score


def decide(probabilities: np.ndarray, class_weights: Any = None) -> np.ndarray:
    """Each row's likeliest class. A tie goes to the later, so class 1 wins at probability 0.5."""
    weighted = probabilities if class_weights is None else probabilities * class_weights
    return weighted.shape[1] - 1 - weighted[:, ::-1].argmax(axis=1)


class Samples:
    """Each measure for many samples of the rows at once. A row of `picks` lists one sample."""

    def __init__(self, truth: Any, predictions: Any, decided: Any = None) -> None:
        self.predictions = np.asarray(predictions, float)
        self.of_classes = self.predictions.ndim == 2
        self.truth = np.asarray(truth, np.intp if self.of_classes else float)
        if self.of_classes:
            self.decided = decide(self.predictions) if decided is None else np.asarray(decided, int)
            self.classes = self.predictions.shape[1]
        else:
            self.unit = abs(self.truth).max() or 1  # squares in this unit cannot overflow
        self.pick(np.arange(len(self.truth))[None])

    def pick(self, picks: np.ndarray) -> None:
        self.picks = picks
        if self.of_classes:
            hit_classes = np.where(self.truth == self.decided, self.truth, self.classes)
            self.hits = self._count(hit_classes, self.classes + 1)[:, :-1]
            self.actual = self._count(self.truth, self.classes)
            self.claimed = self._count(self.decided, self.classes)

    def measure(self, names: Iterable[str]) -> np.ndarray:
        """A row for each measure and a column for each sample; NaN where it is undefined."""
        with np.errstate(all="ignore"):
            return np.array([getattr(self, name)() for name in names])

    def accuracy(self) -> np.ndarray:
        return self.hits.sum(1) / len(self.truth)

    def balanced_accuracy(self) -> np.ndarray:
        return (self.hits / np.maximum(self.actual, 1)).sum(1) / (self.actual > 0).sum(1)

    def precision(self) -> np.ndarray:
        return self._share(self.hits, self.claimed)

    def recall(self) -> np.ndarray:
        return self._share(self.hits, self.actual)

    def f1(self) -> np.ndarray:
        return self._share(2 * self.hits, self.actual + self.claimed)

    def auc(self) -> np.ndarray:
        areas = []
        for cells in self._ranked:
            counts = self._count(cells, 2 * (cells.max() // 2 + 1))
            others, members = counts[:, ::2], counts[:, 1::2]
            beaten = others.cumsum(1) - others / 2
            areas.append((members * beaten).sum(1) / (members.sum(1) * others.sum(1)))
        return np.nansum(areas, 0) / np.isfinite(areas).sum(0)

    def log_loss(self) -> np.ndarray:
        return self._mean(-np.log(np.maximum(self._chance_of_truth, np.finfo(float).eps)))

    def brier(self) -> np.ndarray:
        squares = (self.predictions**2).sum(1) - 2 * self._chance_of_truth + 1
        return self._mean(squares) / (2 if self.classes == 2 else 1)

    def rmse(self) -> np.ndarray:
        return self.unit * self._mean(((self.predictions - self.truth) / self.unit) ** 2) ** 0.5

    def mae(self) -> np.ndarray:
        return self._mean(abs(self.predictions - self.truth))

    def r2(self) -> np.ndarray:
        truth = self.truth[self.picks] / self.unit
        spread = np.where(np.ptp(truth, 1) > 0, self.unit * truth.std(1), np.nan)
        return 1 - (self.rmse() / spread) ** 2

    @cached_property
    def _ranked(self) -> list[np.ndarray]:
        """For a class: twice the rank of each row's probability, plus 1 if the row is of it."""
        return [
            2 * np.unique(self.predictions[:, label], return_inverse=True)[1]
            + (self.truth == label)
            for label in range(self.classes == 2, self.classes)
        ]

    @cached_property
    def _chance_of_truth(self) -> np.ndarray:
        return self.predictions[np.arange(len(self.truth)), self.truth]

    def _mean(self, values: np.ndarray) -> np.ndarray:
        return values[self.picks].mean(1)

    def _count(self, labels: np.ndarray, kinds: int) -> np.ndarray:
        cells = labels[self.picks] + kinds * np.arange(len(self.picks))[:, None]
        return np.bincount(cells.ravel(), minlength=kinds * len(cells)).reshape(-1, kinds)

    def _share(self, parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
        shares = parts / np.maximum(wholes, 1)
        if self.classes == 2:
            return shares[:, 1]
        return shares.sum(1) / (self.actual + self.claimed > 0).sum(1)


def measure(
    names: Iterable[str], truth: Any, predictions: Any, decided: Any = None
) -> dict[str, float]:
    """The named measures. `decided` gives the classes chosen, if not the likeliest."""
    names = list(names)
    scores = Samples(truth, predictions, decided).measure(names)
    return dict(zip(names, scores[:, 0].tolist(), strict=True))


def scores(truth: Any, predictions: Any, decided: Any = None) -> pd.DataFrame:
    """Every measure, with the `low` and `high` ends of a 95% interval for other such rows."""
    samples, rows = Samples(truth, predictions, decided), len(truth)
    names = CLASS_MEASURES if samples.of_classes else VALUE_MEASURES
    table = pd.DataFrame({"score": samples.measure(names)[:, 0]}, pd.Index(names, name="measure"))
    if rows < FEWEST_ROWS:
        return table.assign(low=np.nan, high=np.nan)
    score = table["score"].to_numpy()
    rng, resamples = np.random.default_rng(0), np.clip(4e6 // samples.predictions.size, 50, 1000)
    at_once, drawn = int(np.clip(200_000 // rows, 1, resamples)), []
    for _ in range(int(resamples) // at_once):  # the bootstrap
        samples.pick(rng.integers(rows, size=(at_once, rows)))
        drawn.append(samples.measure(names))
    spread = pd.DataFrame(np.hstack(drawn).T)
    if resamples < 500:  # too few to show the tails, but on so many rows those are normal
        low, high = score + np.outer([-Z, Z], spread.std())
    else:
        low, high = spread.quantile([0.025, 0.975]).to_numpy(copy=True)
    table["low"], table["high"] = np.minimum(low, score), np.maximum(high, score)
    if samples.of_classes:
        # Resampling rows that are all right, or all wrong, would claim certainty.
        sizes = np.bincount(samples.truth)
        for name in SHARES:
            if name == "accuracy" or table.at[name, "low"] == table.at[name, "high"]:
                count = rows if name == "accuracy" else sizes[sizes > 0].min()
                table.loc[name, ["low", "high"]] = wilson(table.at[name, "score"], count)
        table.loc[list(SHARES)] = table.clip(0, 1)
    return table


def wilson(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` rows."""
    centre = (share * count + Z**2 / 2) / (count + Z**2)
    reach = Z * (share * (1 - share) * count + Z**2 / 4) ** 0.5 / (count + Z**2)
    return min(centre - reach, share), max(centre + reach, share)
