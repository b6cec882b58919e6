"""Objectives that train a network with the params and say how well it did."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evo_lib import checks, cores
from evo_lib.dataset.encoding import Encoder
from evo_lib.dataset.table import Dataset
from evo_lib.network import MOST_EPOCHS, Settings, initial_layers
from evo_lib.stopping import checkpoint
from evo_lib.training import compiled, metrics
from evo_lib.training.model import Model, Network, chunks
from evo_lib.training.threads import take_turns

Params = Mapping[str, Any]
Metrics = dict[str, float]
_encoding = threading.Lock()  # or two threads would each encode a large table


class Fold(NamedTuple):
    """Encoded rows to learn from, and encoded rows to predict."""

    encoder: Encoder
    seed: int
    inputs: np.ndarray
    targets: np.ndarray
    questions: np.ndarray


class FoldModels(NamedTuple):
    """What cross-validation of one setting produced."""

    models: list[Model]  # one for each fold
    rows: np.ndarray  # the positions in `data.train` of the validation rows, fold after fold
    truth: np.ndarray  # their class positions or values
    predictions: np.ndarray  # probabilities or values, each from the model that never saw the row
    metrics: Metrics  # what the objective returns; the error is NaN if a network diverged


def true_values(data: Dataset, rows: pd.DataFrame) -> np.ndarray:
    """The targets of the table's training or test rows, as class positions or in their units."""
    cells = rows[data.target]
    return pd.Index(data.classes).get_indexer(cells) if data.classes else cells.to_numpy(float)


class _Objective:
    """What both objectives share: encoding once, training, and fitting the final model."""

    _rows: np.ndarray  # positions in the training rows of those that are predicted
    _truth: np.ndarray

    def __init__(self, data: Dataset, scale: bool, seed: int, trainer: str, device: Any) -> None:
        checks.instance("data", data, Dataset, "a Dataset, such as evo.load(table, target=...)")
        self.data, self.scale = data, checks.flag("scale", scale)
        self.seed = checks.whole("seed", seed)
        self.trainer = checks.choice("trainer", trainer, ("compiled", "torch"))
        self.releases_gil, self.device = trainer == "compiled", "cpu"
        if trainer == "torch":
            from evo_lib.training.plain import usable_device

            self.device = usable_device(device)
        elif str(device) != "cpu":
            raise ValueError(checks.refusal("device", "'cpu', unless trainer='torch'", device))
        self._encoded: dict[tuple[str, int], list[Fold]] = {}

    def __call__(self, params: Params) -> Metrics:
        return self._along(Settings.from_params(params))[0].metrics

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_encoded": {}}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self.data.name!r}>"

    @property
    def fingerprint(self) -> dict[str, Any]:
        """What the results depend on, so that a journal can refuse to mix them with others."""
        names = ("scale", "seed", "trainer", "device", "folds", "metric")
        settings = {name: value for name, value in vars(self).items() if name in names}
        return {"kind": type(self).__name__, "training rows": self.data.fingerprint, **settings}

    def along_epochs(self, params: Params, epochs: Iterable[int]) -> list[Metrics]:
        """Exactly what a call for each number of epochs would give, at the cost of the longest."""
        settings = Settings.from_params(params)
        checks.instance("epochs", epochs, Iterable, "a list of whole numbers")
        epochs = [checks.whole("Each of epochs", count, 1, MOST_EPOCHS) for count in epochs]
        stops = sorted(set(epochs))
        if settings.fall or not stops:  # under a schedule, a short run is no start of a long one
            return [self({**params, "epochs": count}) for count in epochs]
        results = self._along(settings, stops)
        return [dict(results[stops.index(count)].metrics) for count in epochs]

    def fit(self, params: Params, repeat: int = 0) -> Model:
        """Train a network on all the training rows. Each `repeat` starts from other weights."""
        settings, repeat = Settings.from_params(params), checks.whole("repeat", repeat)
        (fold,) = self._once(self._all_rows, settings.bins)
        fold = fold._replace(seed=(fold.seed + repeat) % 2**64)
        [[(network, _)]] = take_turns([self._train(fold, settings, [settings.epochs])], 1)
        if not network.finite:
            raise ValueError(f"Training diverged with {dict(params)}. Lower learning_rate.")
        return Model((network,))

    def _once(self, encode: Callable[[int], list[Fold]], bins: int) -> list[Fold]:
        key = encode.__name__, bins
        if key not in self._encoded:
            with _encoding:  # another thread may have done it while this one waited
                self._encoded[key] = self._encoded.get(key) or encode(bins)
        return self._encoded[key]

    def _along(self, settings: Settings, stops: Sequence[int] = ()) -> list[FoldModels]:
        stops = stops or [settings.epochs]
        jobs = [
            self._train(fold, settings, stops) for fold in self._once(self._folds, settings.bins)
        ]
        results = []
        # Too large a rate overflows, which is a failed trial and no cause for a warning.
        with np.errstate(all="ignore"):
            trained = take_turns(jobs, cores.available() if self.releases_gil else 1)
            for stage in zip(*trained, strict=True):
                networks, parts = zip(*stage, strict=True)
                predictions = np.concatenate(parts)
                found = self._judge(predictions)
                if not (np.isfinite(predictions).all() and all(n.finite for n in networks)):
                    found = dict.fromkeys(found, math.nan)
                found["weights"] = networks[0].weights
                models = [Model((network,)) for network in networks]
                results.append(FoldModels(models, self._rows, self._truth, predictions, found))
        return results

    def _train(
        self, fold: Fold, settings: Settings, stops: Sequence[int]
    ) -> Iterator[tuple[Network, np.ndarray] | None]:
        encoder, remaining = fold.encoder, iter(stops)
        start = initial_layers(encoder.width, encoder.outputs, settings, fold.seed)
        job = start, fold.inputs, fold.targets, encoder.task, settings, fold.seed, stops
        if self.trainer == "compiled":
            training = compiled.train(*job)
        else:
            from evo_lib.training import plain

            training = plain.train(*job, self.device)
        for layers in training:
            if layers is None:
                yield None
            else:
                network = Network(encoder, replace(settings, epochs=next(remaining)), layers)
                yield network, network.predict(fold.questions)

    def _encode(self, bins: int, number: int, learnt: np.ndarray, asked: np.ndarray) -> Fold:
        """Fold `number`, from positions in the training rows; 0 is for the final model."""
        encoder = Encoder.fit(self.data, learnt, self.scale, bins)
        rows = np.concatenate([learnt, asked])
        inputs = np.empty((len(rows), encoder.width), np.float32)
        for part in chunks(len(rows), encoder):
            checkpoint()
            inputs[part] = encoder.inputs(self.data.train.iloc[rows[part]])
        targets = encoder.targets(self.data.train)[learnt]
        seed = int(np.random.SeedSequence([self.seed, number]).generate_state(1, np.uint64)[0])
        return Fold(encoder, seed, inputs[: len(learnt)], targets, inputs[len(learnt) :])

    def _all_rows(self, bins: int) -> list[Fold]:
        return [self._encode(bins, 0, np.arange(len(self.data.train)), np.arange(0))]

    def _folds(self, bins: int) -> list[Fold]:
        raise NotImplementedError

    def _judge(self, predictions: np.ndarray) -> Metrics:
        raise NotImplementedError


class NetworkObjective(_Objective):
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
        self.folds = checks.whole("folds", folds, 1, len(data.train))
        self.metric = metrics.metric_for(data.task, metric)
        self._splits = data.folds(self.folds, self.seed)
        self._rows = np.concatenate([asked for _, asked in self._splits])
        self._truth = true_values(data, data.train)[self._rows]
        usual = ("accuracy", "precision", "recall", "f1") if data.classes else ("rmse", "mae", "r2")
        self._names = list(dict.fromkeys([self.metric, *usual]))
        if self.metric in ("auc", "r2") and np.ptp(self._truth) == 0:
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

    def fold_models(self, params: Params) -> FoldModels:
        """Train as a call does, and return the folds' models and out-of-fold predictions too."""
        return self._along(Settings.from_params(params))[0]

    def _folds(self, bins: int) -> list[Fold]:
        return [self._encode(bins, number, *split) for number, split in enumerate(self._splits, 1)]

    def _judge(self, predictions: np.ndarray) -> Metrics:
        found = metrics.measure(self._names, self._truth, predictions)
        return {"error": metrics.as_error(self.metric, found[self.metric]), **found}


class ClassicObjective(_Objective):
    """The classic demo's error: 1 - (train accuracy + 3 x test accuracy) / 4.

    The test rows choose the winner, so its test accuracy flatters it. Use this to reproduce the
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
        self._rows = np.arange(len(data.train))
        self._truth = np.concatenate([true_values(data, rows) for rows in (data.train, data.test)])

    @property
    def fingerprint(self) -> dict[str, Any]:
        return {**super().fingerprint, "test rows": self.data.test_fingerprint}

    def _folds(self, bins: int) -> list[Fold]:
        (fold,) = self._all_rows(bins)
        return [
            fold._replace(questions=np.vstack([fold.inputs, fold.encoder.inputs(self.data.test)]))
        ]

    def _judge(self, predictions: np.ndarray) -> Metrics:
        right = metrics.decide(predictions) == self._truth
        train, test = (float(part.mean()) for part in np.split(right, [len(self._rows)]))
        return {"error": 1 - (train + 3 * test) / 4, "train_accuracy": train, "test_accuracy": test}
