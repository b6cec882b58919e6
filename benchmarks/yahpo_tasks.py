"""Tuning tasks from YAHPO Gym, whose models predict the results of real training in a moment.

The models and `yahpo.py` are read from a folder `shared/surrogates` beside the clone.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import optuna
from scipy.optimize import differential_evolution

import evo_lib as evo

sys.path.append(str(Path(__file__).parents[2] / "shared" / "surrogates"))
import yahpo

cached = joblib.Memory(Path(__file__).parent / ".cache", verbose=0).cache
optuna.logging.set_verbosity(optuna.logging.ERROR)


@dataclass(frozen=True)
class Task:
    """One table on which a network (LCBench) or XGBoost is tuned."""

    family: str
    name: str
    epochs = yahpo.EPOCHS

    @property
    def ranges(self) -> dict[str, tuple]:
        return yahpo.LCBENCH if self.family == "networks" else yahpo.XGBOOST

    @property
    def choices(self) -> dict[str, tuple]:
        return {} if self.family == "networks" else yahpo.XGBOOST_CHOICES

    @property
    def space(self) -> evo.Space:
        genes = dict(self.choices)
        for name, (low, high, log, whole) in self.ranges.items():
            genes[name] = evo.Range(low, high, log=log, whole=whole)
            if name in yahpo.ONLY_WITH:
                genes[name] = evo.When(genes[name], booster=list(yahpo.ONLY_WITH[name]))
        return evo.Space(genes)

    def error(self, params: dict) -> float:
        if self.family == "networks":
            return yahpo.learning_curve(self.name, params, [yahpo.EPOCHS])[0]
        return yahpo.boosting_error(self.name, params)

    def curve(self, params: dict) -> list[float]:
        return yahpo.learning_curve(self.name, params)

    def suggest(self, trial: optuna.Trial, conditional: bool = True) -> dict:
        """The params of an Optuna trial."""
        params = {
            name: trial.suggest_categorical(name, values) for name, values in self.choices.items()
        }
        for name, (low, high, log, whole) in self.ranges.items():
            absent = name in yahpo.ONLY_WITH and params["booster"] not in yahpo.ONLY_WITH[name]
            if not (absent and conditional):
                suggest = trial.suggest_int if whole else trial.suggest_float
                params[name] = suggest(name, low, high, log=log)
        return params

    def error_at(self, point: np.ndarray) -> float:
        """The error at a point of the unit cube."""
        shares, params = iter(point), {}
        for name, values in self.choices.items():
            params[name] = values[min(int(next(shares) * len(values)), len(values) - 1)]
        for (name, (low, high, log, whole)), share in zip(self.ranges.items(), shares, strict=True):
            value = low * (high / low) ** share if log else low + (high - low) * share
            params[name] = round(value) if whole else value
        return self.error(params)

    def log_regret(self, errors: np.ndarray) -> np.ndarray:
        """Regret is 0 at the optimum and 1 at the median setting. It counts down to 0.001."""
        optimum, median = optimum_and_median(self.family, self.name)
        return np.log(np.maximum((errors - optimum) / (median - optimum), 0.001))


NETWORKS = [Task("networks", name) for name in yahpo.LCBENCH_TASKS]
BOOSTING = [Task("boosting", name) for name in yahpo.XGBOOST_TASKS]


@cached
def optimum_and_median(family: str, name: str) -> tuple[float, float]:
    task = Task(family, name)
    genes = len(task.choices) + len(task.ranges)
    median = np.median([task.error_at(x) for x in np.random.default_rng(0).random((2000, genes))])
    runs = (
        differential_evolution(
            task.error_at, [(0, 1)] * genes, (), way, 120, popsize=10, tol=0, rng=0, polish=False
        )
        for way in ("best1bin", "randtobest1bin")
    )
    return min(run.fun for run in runs), median


@cached
def optuna_errors(family: str, name: str, sampler: str, seed: int) -> list[float]:
    """100 trials. The GP sampler draws conditional genes at random, so it is given all genes."""
    task = Task(family, name)
    kind = {"TPE": optuna.samplers.TPESampler, "GP": optuna.samplers.GPSampler}[sampler]
    study = optuna.create_study(sampler=kind(seed=seed))
    study.optimize(lambda trial: task.error(task.suggest(trial, sampler == "TPE")), 100)
    return [trial.value for trial in study.trials]
