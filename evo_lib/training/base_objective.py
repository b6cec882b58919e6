"""What the network objectives share: training a network on each fold, and a final model."""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from evo_lib import checks, cores
from evo_lib.dataset.table import Dataset
from evo_lib.network import MOST_EPOCHS, Settings, require_torch
from evo_lib.training import compiled
from evo_lib.training.folds import Fold, Folds
from evo_lib.training.model import Model
from evo_lib.training.snapshot import Snapshot, load_snapshots, save_snapshots
from evo_lib.training.stages import Stage, Trainer, train_in_stages
from evo_lib.training.trained_network import Network

Params = Mapping[str, Any]
Metrics = dict[str, float]
CURVE_POINTS = 50


class FoldModels(NamedTuple):
    """What cross-validation of one setting produced."""

    networks: tuple[Network, ...]  # one for each fold
    rows: np.ndarray  # the positions in `data.train` of the validation rows, fold after fold
    truth: np.ndarray  # their class positions or values
    predictions: np.ndarray  # probabilities or values, each from the model that never saw the row
    metrics: Metrics  # what the objective returns; the error is NaN if a network diverged

    @property
    def models(self) -> list[Model]:
        return [Model((network,)) for network in self.networks]


class TrainingObjective:
    """A subclass says how the folds' predictions are measured: `_measure` and `_errors`."""

    metric = "accuracy"
    repeat: int | None = None  # set by `reseeded`
    folds: int | None = None  # None is one network, which is judged on the test rows

    def __init__(self, data: Dataset, scale: bool, seed: int, trainer: str, device: Any) -> None:
        checks.instance("data", data, Dataset, "a Dataset, such as evo.load(table, target=...)")
        self.data, self.scale = data, checks.flag("scale", scale)
        self.seed = checks.whole("seed", seed)
        self.trainer = checks.choice("trainer", trainer, ("compiled", "torch"))
        self.releases_gil, self.device = trainer == "compiled", "cpu"
        self._trainer: Trainer = compiled.train
        if trainer == "torch":
            require_torch("trainer='torch'")
            from evo_lib.training import plain

            self.device = plain.usable_device(device)
            self._trainer = partial(plain.train, device=self.device)
        elif str(device) != "cpu":
            raise ValueError(checks.refusal("device", "'cpu', unless trainer='torch'", device))
        self._folds = Folds()

    def __call__(self, params: Params) -> Metrics:
        return self.fold_models(params).metrics

    def __repr__(self) -> str:
        return f"<{type(self).__name__} on {self.data.name!r}>"

    @property
    def fingerprint(self) -> dict[str, Any]:
        """What the results depend on, so that a journal can refuse to mix them with others."""
        names = ("scale", "seed", "trainer", "device", "folds", "metric", "repeat")
        settings = {name: value for name, value in vars(self).items() if name in names}
        return {"kind": type(self).__name__, "training rows": self.data.fingerprint, **settings}

    def fold_models(self, params: Params) -> FoldModels:
        """Train as a call does, and return the folds' models and their predictions too."""
        settings = Settings.from_params(params)
        (stage,) = self._train(settings, [settings.epochs])
        return self._judge(stage)

    def by_epoch(self, params: Params) -> Iterator[Metrics]:
        """The metrics after each epoch. The last are exactly those of a call."""
        settings = Settings.from_params(params)
        for stage in self._train(settings, range(1, settings.epochs + 1)):
            yield self._judge(stage).metrics

    def along_epochs(self, params: Params, epochs: Iterable[int]) -> list[Metrics]:
        """Exactly what a call for each number of epochs would give, at the cost of the longest."""
        settings = Settings.from_params(params)
        checks.instance("epochs", epochs, Iterable, "a list of whole numbers")
        epochs = [checks.whole("Each of epochs", count, 1, MOST_EPOCHS) for count in epochs]
        if settings.fall:  # under a schedule, a short run is no start of a long one
            return [self({**params, "epochs": count}) for count in epochs]
        stops = sorted(set(epochs))
        results = [self._judge(stage).metrics for stage in self._train(settings, stops)]
        return [dict(results[stops.index(count)]) for count in epochs]

    def learning_curves(self, params: Params) -> pd.DataFrame:
        """The error on the rows that are learnt and on those held out, at up to 50 epochs."""
        settings = Settings.from_params(params)
        stops = np.unique(np.linspace(1, settings.epochs, CURVE_POINTS).round()).astype(int)
        errors = [self._errors(stage) for stage in self._train(settings, stops.tolist())]
        return pd.DataFrame(errors, pd.Index(stops, name="epoch"))

    def go_on(self, params: Params, trial: Any) -> Metrics:
        """Train the networks in `trial.parent_folder`, if there is one, for `epochs` more.

        `trial.folder` receives them, and their average as "model.npz" for `load_model`.
        """
        settings = Settings.from_params(params)
        starts = load_snapshots(trial.parent_folder / "snapshot.npz") if trial.parent_folder else []
        (stage,) = self._train(settings, [settings.epochs], starts)
        found = self._judge(stage)
        save_snapshots(trial.folder / "snapshot.npz", [each.snapshot for each in stage])
        Model.average(found.models).save(trial.folder / "model.npz")
        return found.metrics

    def reseeded(self, repeat: int) -> Self:
        """This objective with the same folds, but other initial weights and orders of rows."""
        other = copy.copy(self)
        other.repeat = checks.whole("repeat", repeat)
        return other

    def fit(self, params: Params, repeat: int = 0) -> Model:
        """Train a network on all the training rows. Each `repeat` starts from other weights."""
        settings, repeat = Settings.from_params(params), checks.whole("repeat", repeat)
        (fold,) = self._folds.get(self.data, self.scale, self.seed, "none", settings.bins)
        return fit_model(fold.reseeded(repeat), settings, self._trainer)

    def _train(
        self, settings: Settings, stops: Sequence[int], starts: Sequence[Snapshot] = ()
    ) -> Iterator[Stage]:
        split = self.folds or "all"
        folds = self._folds.get(self.data, self.scale, self.seed, split, settings.bins)
        if self.repeat is not None:  # far from the seeds that `fit` takes
            shift = (self.repeat + 1) * 2**32
            folds = [fold.reseeded(shift) for fold in folds]
        threads = cores.available() if self.releases_gil else 1
        return train_in_stages(self._trainer, threads, folds, settings, stops, starts)

    @np.errstate(all="ignore")  # an overflow makes a failed trial, not a warning
    def _judge(self, stage: Stage) -> FoldModels:
        rows = np.concatenate([each.fold.asked.positions for each in stage])
        truth = np.concatenate([each.fold.asked.truth for each in stage])
        predictions = np.concatenate([each.predictions for each in stage])
        networks = tuple(each.network for each in stage)
        found = self._measure(stage, truth, predictions)
        if not (np.isfinite(predictions).all() and all(network.finite for network in networks)):
            found = dict.fromkeys(found, math.nan)
        found["weights"] = networks[0].weights
        return FoldModels(networks, rows, truth, predictions, found)

    def _errors(self, stage: Stage) -> Metrics:
        """The two columns of `learning_curves`."""
        raise NotImplementedError

    def _measure(self, stage: Stage, truth: np.ndarray, predictions: np.ndarray) -> Metrics:
        raise NotImplementedError


def fit_model(fold: Fold, settings: Settings, trainer: Trainer = compiled.train) -> Model:
    [[trained]] = train_in_stages(trainer, 1, [fold], settings, [settings.epochs])
    if not trained.network.finite:
        raise ValueError(f"Training diverged with {vars(settings)}. Lower learning_rate.")
    return Model((trained.network,))
