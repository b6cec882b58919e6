"""How many trials does Guided need on ranges, to find what Optuna's samplers find in 100?

    python -m benchmarks.surrogates

Optuna has its default settings. Its runs are cached: the first run takes about 20 minutes, and
later ones about three. Guided's defaults were chosen on these tasks, with seeds from 1,000 up.
"""

import time

import numpy as np
import pandas as pd

import evo_lib as evo
from benchmarks.yahpo_tasks import BOOSTING, NETWORKS, Task, optuna_errors

BUDGET = 100
STRATEGIES = {
    "Guided": evo.Guided(),
    "CMAES": evo.CMAES(),
    "DifferentialEvolution": evo.DifferentialEvolution(),
    "random": evo.RandomSearch(),
}
SEEDS = dict.fromkeys(STRATEGIES, 10) | {"Guided": 30, "TPE": 10, "GP": 3}  # GP takes 14 s a run


def errors_of(task: Task, method: str, seed: int) -> list[float]:
    if method not in STRATEGIES:
        return optuna_errors(task.family, task.name, method, seed)
    search = evo.Search(task.space, task.error, STRATEGIES[method], seed)
    return [trial.error for trial in search.run(BUDGET, progress=False).history]


def log_regrets(tasks: list[Task], method: str) -> np.ndarray:
    """Shaped (task, seed, trial)."""
    seeds = range(SEEDS[method])
    errors = [[errors_of(task, method, seed) for seed in seeds] for task in tasks]
    best = np.minimum.accumulate(errors, axis=-1)
    return np.array([task.log_regret(runs) for task, runs in zip(tasks, best, strict=True)])


def trials_to_match(runs: dict[str, np.ndarray], peer: str) -> int:
    """When Guided first does as well as the peer does in the end; BUDGET + 1 for never."""
    return 1 + int((runs["Guided"].mean((0, 1)) > runs[peer][..., -1].mean()).sum())


def redrawn(runs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.array([rng.choice(seeds, len(seeds)) for seeds in runs])


def column(tasks: list[Task]) -> dict[str, str]:
    optuna_runs = {method: log_regrets(tasks, method) for method in ("TPE", "GP")}
    started = time.process_time()
    runs = {"Guided": log_regrets(tasks, "Guided")}
    milliseconds = 1000 * (time.process_time() - started) / runs["Guided"].size
    runs |= optuna_runs | {name: log_regrets(tasks, name) for name in list(STRATEGIES)[1:]}

    shown = [("Guided", 25), ("Guided", 50), ("GP", 50), *((method, BUDGET) for method in runs)]
    cells = {
        f"{name} at {at}": f"{np.exp(runs[name][..., at - 1].mean()):.2g}" for name, at in shown
    }
    rng = np.random.default_rng(0)
    for peer in optuna_runs:
        again = ({name: redrawn(runs[name], rng) for name in ("Guided", peer)} for _ in range(500))
        low, high = np.quantile([trials_to_match(other, peer) for other in again], [0.05, 0.95])
        cells[f"trials to match {peer}"] = (
            f"{trials_to_match(runs, peer)} ({low:.0f} to {high:.0f})"
        )
    return cells | {"Guided's CPU ms a trial": f"{milliseconds:.1f}"}


def main() -> None:
    table = pd.DataFrame({"networks": column(NETWORKS), "boosting": column(BOOSTING)})
    print(f"Geometric mean of the regret, and 90% bootstrap intervals. Seeds: {SEEDS}\n")
    print(table.to_markdown(disable_numparse=True))


if __name__ == "__main__":
    main()
