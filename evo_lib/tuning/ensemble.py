"""Choosing an ensemble, and how it decides, from predictions for validation rows."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evo_lib.dataset.table import Dataset
from evo_lib.running.search import Search
from evo_lib.training import metrics
from evo_lib.training.base_objective import FoldModels, Metrics, Params
from evo_lib.training.model import Model
from evo_lib.training.objectives import NetworkObjective
from evo_lib.training.threads import side_by_side

FINALISTS = 16


class TuningObjective(NetworkObjective):
    """Scores a trial as the final model will be scored, and hands its networks to `on_trained`."""

    on_trained: Callable[[Params, FoldModels], None] | None = None

    def __call__(self, params: Params) -> Metrics:
        found = self.fold_models(params)
        if np.isnan(found.metrics["error"]):
            return found.metrics
        weights = class_weights(self.metric, found.truth, found.predictions)
        if weights is not None:
            names = [name for name in found.metrics if name in metrics.LABELS]
            decided = metrics.decide(found.predictions, weights)
            scores = metrics.measure(names, found.truth, found.predictions, decided)
            found.metrics.update(scores, error=metrics.as_error(self.metric, scores[self.metric]))
        if self.on_trained:
            self.on_trained(params, found)
        return found.metrics

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "on_trained": None}  # another process cannot call back

    @property
    def fingerprint(self) -> dict[str, Any]:
        """With a key of its own, so that another kind's journal is checked by training again."""
        shared = {name: value for name, value in super().fingerprint.items() if name != "kind"}
        return shared | {"decides to suit the metric": True}


class Finalists:
    """The validation networks and predictions of a search's best trials."""

    def __init__(self) -> None:
        self.kept: dict[frozenset[Any], FoldModels] = {}
        self._lock = threading.Lock()

    def keep(self, params: Params, found: FoldModels) -> None:
        with self._lock:
            kept = self.kept | {frozenset(params.items()): found}
            best = sorted(kept.items(), key=lambda item: item[1].metrics["error"])
            self.kept = dict(best[:FINALISTS])

    def recover(self, search: Search, count: int) -> None:
        """Train again those of the best trials that ran in another process or an earlier call."""
        for trial in search.finalists(count):
            if (setting := frozenset(trial.params.items())) not in self.kept:
                self.kept[setting] = search.objective.fold_models(trial.params)

    def of(self, search: Search) -> list[tuple[Params, FoldModels]]:
        """Those of the search's best trials that are kept, best first."""
        best = [trial.params for trial in search.finalists(FINALISTS)]
        pairs = ((params, self.kept.get(frozenset(params.items()))) for params in best)
        return [(params, found) for params, found in pairs if found]


@dataclass(frozen=True)
class Ensemble:
    """Settings whose networks are to be averaged. A setting may recur, to count for more."""

    members: list[tuple[Params, FoldModels]]
    class_weights: Any
    seed: int

    @classmethod
    def choose(cls, search: Search, kept: Finalists, size: int) -> "Ensemble":
        """Add the finalist that most helps the average, `size` times (Caruana et al., 2004)."""
        metric = search.objective.metric
        finalists = kept.of(search) if size > 1 else kept.of(search)[:1]
        if not finalists:
            raise ValueError(f"There is no model. {search.status}")
        name, truth, members = smooth(metric), finalists[0][1].truth, []
        total: Any = 0
        for count in range(1, size + 1):
            averages = ((total + found.predictions) / count for _, found in finalists)
            errors = [metrics.error_of(name, truth, average) for average in averages]
            members.append(finalists[np.argmin(errors)])
            total = total + members[-1][1].predictions
        return cls(members, class_weights(metric, truth, total / size), search.seed)

    def refit(self, data: Dataset) -> Model:
        """Train each member on all the training rows, from initial weights of its own."""
        objective = NetworkObjective(data, 1, seed=self.seed)

        def fit(position: int) -> Model:
            return objective.fit(self.members[position][0], repeat=position)

        fitted = side_by_side(fit, range(len(self.members)))
        return Model.average(fitted, class_weights=self.class_weights)

    def as_validated(self) -> Model:
        """The members' networks from validation, which need no more training."""
        models = [model for _, found in self.members for model in found.models]
        counts = Counter(models if len(self.members) > 1 else models[-1:])
        return Model.average(counts, list(counts.values()), self.class_weights)


def smooth(metric: str) -> str:
    """The metric or, if that counts rows and so moves in noisy jumps, the Brier score."""
    return metric if metric in (*metrics.LOWER_IS_BETTER, *metrics.VALUE_MEASURES) else "brier"


def class_weights(metric: str, truth: np.ndarray, probabilities: np.ndarray) -> Any:
    """Weights that favour rare classes as far as the metric rewards it; None if it does not."""
    if metric not in ("balanced_accuracy", "f1"):
        return None
    sizes = np.bincount(truth, minlength=probabilities.shape[1]).clip(1)
    if metric == "balanced_accuracy":
        return 1 / sizes
    if len(sizes) == 2:
        options = [np.array([cut, 1 - cut]) for cut in np.geomspace(0.5, 0.01, 20)]
    else:
        options = [sizes**-power for power in np.linspace(0, 1, 5)]

    def f1(weights: np.ndarray) -> float:
        decided = metrics.decide(probabilities, weights)
        return metrics.measure(["f1"], truth, probabilities, decided)["f1"]

    return max(options, key=f1)
