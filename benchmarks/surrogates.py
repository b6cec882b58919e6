import numpy as np
import optuna

from benchmarks.yahpo_tasks import BOOSTING, NETWORKS, Task, cached

BUDGET = 100


@cached
def optuna_errors(family: str, name: str, sampler: str, seed: int) -> list[float]:
    task = Task(family, name)
    kind = optuna.samplers.TPESampler if sampler == "TPE" else optuna.samplers.GPSampler
    study = optuna.create_study(sampler=kind(seed=seed))
    conditional = sampler != "GP, flat"
    study.optimize(lambda trial: task.error(task.suggest(trial, conditional)), BUDGET)
    return [trial.value for trial in study.trials]
