"""Does stopping early find a better network for the same number of epochs?

    python -m benchmarks.early_stopping

A network counts as found only once it is trained to the end. The curves are LCBench's, and real
ones of 30 epochs. Optuna has its default settings, and its runs are cached. The rule was chosen on
these problems, with seeds from 1,000 up.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
import optuna
import pandas as pd
from sklearn.datasets import load_digits, make_friedman1

import evo_lib as evo
from benchmarks.yahpo_tasks import NETWORKS, cached

TRAININGS = (10, 20, 40)  # the budgets, in full trainings' worth of epochs
PRUNERS = {
    "TPE": optuna.pruners.NopPruner,
    "TPE, median pruner": optuna.pruners.MedianPruner,
    "TPE, Hyperband pruner": optuna.pruners.HyperbandPruner,
}
SPACE = evo.Space(
    width=evo.Range(4, 48, log=True, whole=True),
    depth=[1, 2, 3],
    activation=["relu", "tanh"],
    batch_size=evo.Range(16, 256, log=True, whole=True),
    learning_rate=evo.Range(1e-4, 0.5, log=True),
    optimizer=["sgd", "adam"],
    weight_decay=evo.Range(1e-6, 0.1, log=True),
)


@cache
def objective_for(name: str) -> evo.NetworkObjective:
    if name == "digits":
        data = evo.load(load_digits(as_frame=True).frame[:700], "target", task="multiclass")
        return evo.NetworkObjective(data, folds=1, metric="log_loss")
    if name == "friedman":
        inputs, target = make_friedman1(800, noise=0.5, random_state=0)
        data = evo.load(pd.DataFrame(inputs).add_prefix("x").assign(y=target), "y")
        return evo.NetworkObjective(data, folds=1)
    return evo.NetworkObjective(evo.circles(noise=0.07), folds=1, metric="brier")


@dataclass(frozen=True)
class Real:
    """A problem on which each trial trains a network. It answers as a `Task` does."""

    name: str
    space = SPACE
    epochs = 30

    def curve(self, params: dict) -> Iterator[float]:
        for metrics in objective_for(self.name).by_epoch(params | {"epochs": self.epochs}):
            yield metrics["error"]

    def suggest(self, trial: optuna.Trial) -> dict:
        params = {}
        for name, gene in SPACE.genes.items():
            if isinstance(gene, evo.Range):
                suggest = trial.suggest_int if gene.whole else trial.suggest_float
                params[name] = suggest(name, gene.low, gene.high, log=gene.log)
            elif gene.ordered:
                params[name] = trial.suggest_int(name, gene[0], gene[-1])
            else:
                params[name] = trial.suggest_categorical(name, list(gene))
        return params

    def log_regret(self, errors: np.ndarray) -> np.ndarray:
        """The optimum is unknown, so this is the error itself."""
        return np.log(errors)


REAL = [Real("digits"), Real("friedman"), Real("circles")]
PROBLEMS = {task.name: task for task in [*NETWORKS, *REAL]}


def our_trials(problem, stop_early: bool, seed: int, epochs: int) -> list[tuple[int, float]]:
    """Each trial's epochs, and its error if it was trained to the end."""
    search = evo.Search(
        problem.space, lambda params: iter(problem.curve(params)), seed=seed, stop_early=stop_early
    )
    while sum(len(trial.curve) for trial in search.history) < epochs:
        search.run(len(search.history) + 5, progress=False)
    return [(len(one.curve), np.inf if one.stopped else one.error) for one in search.history]


@cached
def optuna_trials(name: str, method: str, seed: int, epochs: int) -> list[tuple[int, float]]:
    problem, sampler = PROBLEMS[name], optuna.samplers.TPESampler(seed=seed)
    # Hyperband's brackets depend on the study's name.
    study = optuna.create_study(sampler=sampler, pruner=PRUNERS[method](), study_name=str(seed))
    trials = []
    while sum(spent for spent, _ in trials) < epochs:
        trial = study.ask()
        for epoch, error in enumerate(problem.curve(problem.suggest(trial)), 1):
            trial.report(error, epoch)
            if epoch < problem.epochs and trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                trials.append((epoch, np.inf))
                break
        else:
            study.tell(trial, error)
            trials.append((epoch, np.inf if np.isnan(error) else error))
    return trials


def log_regrets(problem, method: str, seed: int) -> np.ndarray:
    epochs = problem.epochs * max(TRAININGS)
    if method in PRUNERS:
        trials = optuna_trials(problem.name, method, seed, epochs)
    else:
        trials = our_trials(problem, method != "Guided", seed, epochs)
    spent, errors = np.array(trials).T
    best = [errors[spent.cumsum() <= problem.epochs * count].min() for count in TRAININGS]
    return problem.log_regret(np.array(best))


def table(problems: list, our_seeds: int, their_seeds: int) -> pd.DataFrame:
    seeds = dict.fromkeys(["Guided", "Guided, stop_early"], our_seeds)
    seeds |= dict.fromkeys(PRUNERS, their_seeds)
    runs = {
        method: np.array([log_regrets(p, method, s) for p in problems for s in range(count)])
        for method, count in seeds.items()
    }
    rows = {method: [f"{x:.3g}" for x in np.exp(found.mean(0))] for method, found in runs.items()}
    gains = runs["Guided, stop_early"] - runs["Guided"]
    mean, margin = gains.mean(0), 1.645 * gains.std(0, ddof=1) / np.sqrt(len(gains))
    ratios = np.exp([mean, mean - margin, mean + margin]).T
    rows["with / without (90% interval)"] = ["{:.2f} ({:.2f} to {:.2f})".format(*r) for r in ratios]
    return pd.DataFrame(rows, index=[f"{count} trainings" for count in TRAININGS]).T


def main() -> None:
    print("LCBench: geometric mean of the regret. 12 tasks, 8 seeds, and 2 for Optuna.\n")
    print(table(NETWORKS, 8, 2).to_markdown(disable_numparse=True), flush=True)
    print("\nReal curves: geometric mean of the error. 3 problems, 20 seeds, and 5 for Optuna.\n")
    print(table(REAL, 20, 5).to_markdown(disable_numparse=True))


if __name__ == "__main__":
    main()
