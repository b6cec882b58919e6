"""How busy are 8 workers, and how soon is a good setting found, when trial lengths vary 27-fold?

    python -m benchmarks.uneven_trials

The tasks are LCBench's, and the clock is simulated, so no sampler's own time counts. Two last runs
check the simulation with real worker processes and an objective that sleeps.
"""

import heapq
import time
import zlib
from itertools import count

import numpy as np
import optuna
import pandas as pd

import evo_lib as evo
from benchmarks.yahpo_tasks import NETWORKS, Task, cached

WORKERS, BUDGET = 8, 100
STRATEGIES = {"children=8": evo.Guided(children=8)}
STRATEGIES |= {f"lag={lag}": evo.Guided(lag=lag) for lag in (16, 24)}
SEEDS = dict.fromkeys(STRATEGIES, 2) | {"TPE": 3}


def length(params: dict) -> float:
    """From 1 to 27, evenly on a log scale, and unrelated to the error."""
    return 27 ** (zlib.crc32(repr(params).encode()) / 2**32)


def simulate(task: Task, ask, tell) -> np.ndarray:
    """Each trial's end, length and error. `ask` gives a trial and its params, or None to wait."""
    now, running, finished, order = 0.0, [], [], count()
    while len(finished) < BUDGET:
        while len(running) < min(WORKERS, BUDGET - len(finished)) and (asked := ask()):
            heapq.heappush(running, (now + length(asked[1]), next(order), *asked))
        now, _, trial, params = heapq.heappop(running)
        finished.append((now, length(params), task.error(params)))
        tell(trial, finished[-1][-1])
    return np.array(finished)


def our_run(task: Task, strategy: evo.Strategy, seed: int) -> np.ndarray:
    search, started = evo.Search(task.space, strategy=strategy, seed=seed), set()

    def ask():
        for trial in search.ask():
            if trial.number not in started:
                started.add(trial.number)
                return trial, trial.params

    return simulate(task, ask, search.tell)


@cached
def optuna_run(name: str, sampler: str, seed: int) -> np.ndarray:
    task = Task("networks", name)
    study = optuna.create_study(sampler=getattr(optuna.samplers, f"{sampler}Sampler")(seed=seed))

    def ask():
        trial = study.ask()
        return trial, task.suggest(trial)

    return simulate(task, ask, study.tell)


def summary(method: str, times: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The workers' busy share, the mean time of a run, and the mean log regret at the times."""
    busy, ends, regrets = [], [], []
    for task in NETWORKS:
        for seed in range(SEEDS[method]):
            if method in STRATEGIES:
                ended, lengths, errors = our_run(task, STRATEGIES[method], seed).T
            else:
                ended, lengths, errors = optuna_run(task.name, method, seed).T
            busy.append(lengths.sum() / (WORKERS * ended[-1]))
            ends.append(ended[-1])
            best = np.r_[1, np.minimum.accumulate(errors)]
            regrets.append(task.log_regret(best[ended.searchsorted(times, "right")]))
    return np.mean(busy), np.mean(ends), np.mean(regrets, axis=0)


def sleep(params: dict) -> float:
    time.sleep(0.05 * length(params))
    return sum(params.values())


def really_busy(strategy: evo.Strategy) -> float:
    """The share of the time that real workers spend in the objective, once they have started."""
    evo.Search({"x": range(99)}, sleep, evo.RandomSearch()).run(16, workers=WORKERS, progress=False)
    search, started = evo.Search(NETWORKS[0].space, sleep, strategy), time.perf_counter()
    search.run(BUDGET, workers=WORKERS, progress=False)
    seconds = time.perf_counter() - started
    return sum(0.05 * length(trial.params) for trial in search.history) / (WORKERS * seconds)


def main() -> None:
    times = np.arange(1000)
    results, rows = {method: summary(method, times) for method in SEEDS}, {}
    for method, (busy, end, regrets) in results.items():
        rows[method] = {"busy": f"{busy:.0%}", "time for 100 trials": f"{end:.0f}"}
        rows[method]["regret"] = f"{np.exp(regrets[-1]):.2g}"
        reached = times[regrets <= results["TPE"][2][-1]]
        if method in STRATEGIES:
            rows[method]["time to TPE's regret"] = reached[0] if len(reached) else "never"
    print(f"The shortest trial takes 1. Seeds for each of {len(NETWORKS)} tasks: {SEEDS}\n")
    print(pd.DataFrame(rows).T.fillna("").to_markdown(disable_numparse=True))
    for name in "lag=16", "lag=24":
        print(f"Real workers, {name}: {really_busy(STRATEGIES[name]):.0%} busy.")


if __name__ == "__main__":
    main()
