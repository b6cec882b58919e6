"""Choosing an ensemble, and how it decides, from predictions for validation rows."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from evo_lib.dataset.table import Dataset
from evo_lib.network import Settings
from evo_lib.running.search import Search
from evo_lib.training import metrics
from evo_lib.training.base_objective import FoldModels, Metrics, Params, fit_model
from evo_lib.training.folds import Folds, encode_folds
from evo_lib.training.model import Model
from evo_lib.training.objectives import NetworkObjective
from evo_lib.training.threads import side_by_side


class TuningObjective(NetworkObjective):
    """Scores a trial as the final model will be scored, and hands its networks to `on_trained`."""

    on_trained: Callable[[FoldModels], None] | None = None

    def __call__(self, params: Params) -> Metrics:
        found = self.fold_models(params)
        if self.on_trained and math.isfinite(found.metrics["error"]):
            self.on_trained(found)
        return found.metrics

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "on_trained": None}  # another process cannot call back

    @property
    def fingerprint(self) -> dict[str, Any]:
        """With a key of its own, so that another kind's journal is checked by training again."""
        shared = {name: value for name, value in super().fingerprint.items() if name != "kind"}
        return shared | {"decides to suit the metric": True}

    def weigh_classes(self, truth: np.ndarray, predictions: np.ndarray) -> Any:
        """Weights that favour rare classes as far as the metric rewards it; None if it does not."""
        if self.metric not in ("balanced_accuracy", "f1"):
            return None
        sizes = np.bincount(truth, minlength=predictions.shape[1]).clip(1)
        if self.metric == "balanced_accuracy":
            return 1 / sizes
        if len(sizes) == 2:
            options = [np.array([cut, 1 - cut]) for cut in np.geomspace(0.5, 0.01, 20)]
        else:
            options = [sizes**-power for power in np.linspace(0, 1, 5)]
        return min(options, key=lambda weights: metrics.error_of("f1", truth, predictions, weights))

    def free_memory(self) -> None:
        """Hold on to neither the trials' networks nor the encoded rows."""
        self.on_trained, self._folds = None, Folds()


class Finalists:
    """The validation networks and predictions of a search's best `count` trials."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.kept: dict[Settings, FoldModels] = {}

    def keep(self, found: FoldModels) -> None:
        """Two threads may overwrite each other here. That only costs a training in `of`."""
        best = sorted([*self.kept.values(), found], key=lambda one: one.metrics["error"])
        self.kept = {one.networks[0].settings: one for one in best[: self.count]}

    def of(self, search: Search, needed: int) -> list[FoldModels]:
        """Those that are kept, best first.

        The first `needed` are trained again if they ran in another process or an earlier call.
        """
        best = [Settings.from_params(trial.params) for trial in search.finalists(self.count)]
        kept = self.kept  # an abandoned trial that ends now makes a new dict, and leaves this one
        for settings in best[:needed]:
            if settings not in kept:
                kept[settings] = search.objective.fold_models(vars(settings))
        return [kept[settings] for settings in best if settings in kept]


class Ensemble:
    """Finalists whose networks are to be averaged. One may recur, to count for more."""

    def __init__(self, search: Search, finalists: list[FoldModels], size: int) -> None:
        """Add the finalist that most helps the average, `size` times (Caruana et al., 2004)."""
        if not finalists:
            raise ValueError(f"There is no model. {search.status}")
        self.seed, self.members = search.seed, []
        name, truth = smooth(search.objective.metric), finalists[0].truth
        total: Any = 0
        for count in range(1, size + 1):
            averages = ((total + found.predictions) / count for found in finalists)
            errors = [metrics.error_of(name, truth, average) for average in averages]
            self.members.append(finalists[np.argmin(errors)])
            total = total + self.members[-1].predictions
        self.class_weights = search.objective.weigh_classes(truth, total / size)

    def refit(self, data: Dataset) -> Model:
        """Train each member on all the training rows, from initial weights of its own."""
        settings = [found.networks[0].settings for found in self.members]
        every_bins = {one.bins for one in settings}
        folds = {bins: encode_folds(data, True, self.seed, "none", bins)[0] for bins in every_bins}

        def fit(position: int) -> Model:
            return fit_model(folds[settings[position].bins].reseeded(position), settings[position])

        fitted = side_by_side(fit, range(len(settings)))
        return Model.average(fitted, class_weights=self.class_weights)

    def as_validated(self) -> Model:
        """The members' networks from validation, which need no more training."""
        networks = [network for found in self.members for network in found.networks]
        counts = Counter(networks if len(self.members) > 1 else networks[-1:])
        return Model(tuple(counts), tuple(counts.values()), self.class_weights)


def smooth(metric: str) -> str:
    """The metric or, if that counts rows and so moves in noisy jumps, the Brier score."""
    return "brier" if metric in metrics.SHARES else metric
