"""Objectives that train a network with the params and say how well it did."""

import math
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.dataset.table import Dataset
from evo_lib.training import metrics
from evo_lib.training.base_objective import Metrics, TrainingObjective
from evo_lib.training.folds import true_values
from evo_lib.training.stages import Stage


class NetworkObjective(TrainingObjective):
    """The cross-validated error of a network on the training rows. It never sees the test rows.

    `objective(params)` returns the error, a few measures and the number of weights. The params are
    any of width, depth, activation, batch_size, learning_rate, epochs, optimizer, weight_decay,
    schedule and bins. A network that diverges has the error NaN.

    folds: how many; 1 holds out a fifth of the rows, which suits a large table.
    metric: "accuracy" (the default), "balanced_accuracy", "precision", "recall", "f1", "auc",
        "log_loss" or "brier"; for regression "rmse" (the default), "mae" or "r2". Where higher is
        better, the error is 1 minus the metric.
    seed: fixes the folds, the initial weights and the order of batches.
    trainer: "compiled", or "torch", which is far slower on small networks but takes a `device`.
    scale: False leaves numbers as they are, for a table that is already scaled.
    """

    def __init__(
        self,
        data: Dataset,
        folds: int = 5,
        metric: str | None = None,
        seed: int = 0,
        trainer: str = "compiled",
        device: Any = "cpu",
        scale: bool = True,
    ) -> None:
        super().__init__(data, scale, seed, trainer, device)
        self.folds: int = checks.whole("folds", folds, 1, len(data.train))
        self.metric = metrics.metric_for(data.task, metric)
        asked = np.concatenate([asked for _, asked in data.folds(self.folds, self.seed)])
        usual = ("accuracy", "precision", "recall", "f1") if data.classes else ("rmse", "mae", "r2")
        self._names = list(dict.fromkeys([self.metric, *usual]))
        if self.metric in ("auc", "r2") and np.ptp(true_values(data, data.train)[asked]) == 0:
            raise ValueError(
                f"metric={metric!r} is undefined: the validation targets are all equal."
            )

    @property
    def label(self) -> str:
        """What the error is, for the axis of a plot."""
        name = metrics.LABELS[self.metric]
        if self.metric not in metrics.LOWER_IS_BETTER:
            name = "error" if self.metric == "accuracy" else f"1 − {name}"
        return f"{'cross-validated' if self.folds > 1 else 'validation'} {name}"

    def weigh_classes(self, truth: np.ndarray, predictions: np.ndarray) -> Any:
        """What multiplies the probabilities before a class is chosen. Here, nothing does."""
        return None

    def _measure(self, stage: Stage, truth: np.ndarray, predictions: np.ndarray) -> Metrics:
        weights = self.weigh_classes(truth, predictions)
        found = metrics.measure(self._names, truth, predictions, weights)
        return {"error": metrics.as_error(self.metric, found[self.metric]), **found}

    @np.errstate(all="ignore")
    def _errors(self, stage: Stage) -> Metrics:
        truth = np.concatenate([each.fold.learnt.truth for each in stage])
        fitted = np.concatenate([each.network.predict(each.fold.learnt.inputs) for each in stage])
        validation = self._judge(stage).metrics["error"]
        training = self._measure(stage, truth, fitted)["error"]
        return {
            "training": math.nan if math.isnan(validation) else training,
            "validation": validation,
        }


class ClassicObjective(TrainingObjective):
    """The classic demo's error: 1 - (train accuracy + 3 x test accuracy) / 4.

    The test rows choose the winner, so its test accuracy is too high. Use this to reproduce the
    demo or to study overtuning, and `NetworkObjective`, whose arguments it shares, for real work.
    """

    label = "classic error (test rows used for selection)"

    def __init__(
        self,
        data: Dataset,
        scale: bool = True,
        seed: int = 0,
        trainer: str = "compiled",
        device: Any = "cpu",
    ) -> None:
        super().__init__(data, scale, seed, trainer, device)
        if data.task == "regression" or data.test.empty:
            raise ValueError("data must have classes and test rows. Use NetworkObjective instead.")

    @property
    def fingerprint(self) -> dict[str, Any]:
        return {**super().fingerprint, "test rows": self.data.test_fingerprint}

    def _measure(self, stage: Stage, truth: np.ndarray, predictions: np.ndarray) -> Metrics:
        right = metrics.decide(predictions) == truth
        learnt = len(stage[0].fold.targets)  # the training rows come first, and then the test rows
        train, test = float(right[:learnt].mean()), float(right[learnt:].mean())
        return {"error": 1 - (train + 3 * test) / 4, "train_accuracy": train, "test_accuracy": test}

    def _errors(self, stage: Stage) -> Metrics:
        found = self._judge(stage).metrics
        return {"training": 1 - found["train_accuracy"], "test": 1 - found["test_accuracy"]}
