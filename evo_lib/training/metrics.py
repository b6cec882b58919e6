"""Measures of any model's predictions.

For classes, `truth` holds class positions and `predictions` a row of probabilities for each. For
regression, both hold values. The measures equal scikit-learn's, which take longer than a small
training: of two classes the second is the positive one, and more classes are averaged equally.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from evo_lib import checks

SHARES = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "auc")
CLASS_MEASURES = (*SHARES, "log_loss", "brier")
VALUE_MEASURES = ("rmse", "mae", "r2")
OF_ONE_CLASS = ("precision", "recall", "f1")  # if there are two classes
LOWER_IS_BETTER = ("log_loss", "brier", "rmse", "mae")
LABELS = {name: name.replace("_", " ") for name in CLASS_MEASURES} | {
    "f1": "F1",
    "auc": "AUC",
    "brier": "Brier score",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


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
    """Each measure for many samples of the rows at once.

    Rows belong to `units`, and a row of `weights` says how often one sample holds each unit. By
    default there is one sample, which holds every row once.
    """

    def __init__(
        self, truth: Any, predictions: Any, decided: Any = None, units: Any = 0, weights: Any = None
    ) -> None:
        self.predictions = np.asarray(predictions, float)
        self.of_classes = self.predictions.ndim == 2
        self.truth = np.asarray(truth, np.intp if self.of_classes else float)
        self.units = np.zeros(len(self.truth), np.intp) + units
        self.weights = np.ones((1, 1)) if weights is None else weights
        if self.of_classes:
            decided = decide(self.predictions) if decided is None else np.asarray(decided, int)
            self.classes = self.predictions.shape[1]
            self.hits = self._count(self.truth, self.truth == decided)
            self.actual, self.claimed = self._count(self.truth), self._count(decided)
        else:
            self.scale = abs(self.truth).max() or 1  # squares on this scale cannot overflow

    def by_unit(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.units, values, self.weights.shape[1])

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each sample, the sum of its rows' values."""
        return np.asarray(self.weights @ self.by_unit(values))

    def _count(self, labels: np.ndarray, counted: Any = None) -> np.ndarray:
        size = self.weights.shape[1] * self.classes
        counts = np.bincount(self.units * self.classes + labels, counted, size)
        return np.asarray(self.weights @ counts.reshape(-1, self.classes))

    @np.errstate(all="ignore")
    def measure(self, name: str) -> np.ndarray:
        """The measure of each sample; NaN where it is undefined."""
        if name in SHARES:
            return np.asarray(getattr(self, name)())
        losses, sizes = self.ratio(name)
        return self.from_ratio(name, self.total(losses) / self.total(sizes))

    def accuracy(self) -> np.ndarray:
        return self.hits.sum(1) / self.actual.sum(1)

    def balanced_accuracy(self) -> np.ndarray:
        return (self.hits / np.maximum(self.actual, 1)).sum(1) / (self.actual > 0).sum(1)

    def precision(self) -> np.ndarray:
        return self._share(self.hits, self.claimed)

    def recall(self) -> np.ndarray:
        return self._share(self.hits, self.actual)

    def f1(self) -> np.ndarray:
        return self._share(2 * self.hits, self.actual + self.claimed)

    def _share(self, parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
        shares = parts / np.maximum(wholes, 1)
        if self.classes == 2:
            return shares[:, 1]
        return shares.sum(1) / (self.actual + self.claimed > 0).sum(1)

    def auc(self) -> np.ndarray:
        """From the share of the other side that each row is in order with (DeLong et al., 1988)."""
        areas = []
        for label in [1] if self.classes == 2 else range(self.classes):
            is_member = self.truth == label
            ranks = np.unique(self.predictions[:, label], return_inverse=True)[1]
            members, others = np.bincount(ranks, is_member), np.bincount(ranks, ~is_member)
            beaten = is_member * ((others.cumsum() - others / 2) / others.sum())[ranks]
            beating = ~is_member * (1 - (members.cumsum() - members / 2) / members.sum())[ranks]
            of_members = self.total(beaten) / self.total(is_member)
            of_others = self.total(beating) / self.total(~is_member)
            areas.append(of_members + of_others - beaten.sum() / members.sum())
        return np.nansum(areas, 0) / np.isfinite(areas).sum(0)

    def ratio(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss and size. The measure is `from_ratio` of the ratio of their sums."""
        sizes = np.ones(len(self.truth))
        if self.of_classes:
            chance = self.predictions[np.arange(len(self.truth)), self.truth]
            if name == "log_loss":
                return -np.log(np.maximum(chance, np.finfo(float).eps)), sizes
            squares = (self.predictions**2).sum(1) - 2 * chance + 1
            return squares / (2 if self.classes == 2 else 1), sizes
        truth = self.truth / self.scale
        errors = self.predictions / self.scale - truth
        if name == "r2":
            sizes = (truth - truth.mean()) ** 2 if np.ptp(truth) else sizes * np.nan
        return abs(errors) if name == "mae" else errors**2, sizes

    def from_ratio(self, name: str, ratio: np.ndarray) -> np.ndarray:
        if name in ("rmse", "mae"):
            return np.asarray(self.scale * (np.sqrt(ratio) if name == "rmse" else ratio))
        return 1 - ratio if name == "r2" else ratio


def measure(
    names: Iterable[str], truth: Any, predictions: Any, class_weights: Any = None
) -> dict[str, float]:
    decided = None if class_weights is None else decide(predictions, class_weights)
    samples = Samples(truth, predictions, decided)
    return {name: samples.measure(name).item() for name in names}


def error_of(name: str, truth: Any, predictions: Any, class_weights: Any = None) -> float:
    """One measure, as something to minimise."""
    return as_error(name, measure([name], truth, predictions, class_weights)[name])
