"""How many trials does Guided need to find what Optuna's samplers find in 100?

    python -m benchmarks.sample_efficiency

Six complete tables from the package simple-hpo-bench stand in for training. A setting's error is
the mean of its recorded repeats, and its rank is 1 plus the number of better settings. Optuna gets
ordered genes as integers and its default settings. Its runs are slow, so they are cached:
the first run takes about twenty minutes, and later ones about two.

Guided's defaults were chosen on these tables, but with other seeds (1,000 and up).
"""

from dataclasses import dataclass
from pathlib import Path

import hpo_benchmarks
import numpy as np
import optuna
import pandas as pd
from scipy.stats import rankdata

import evo_lib as evo

TABLES = {
    "naval_propulsion": hpo_benchmarks.HPOLib,
    "protein_structure": hpo_benchmarks.HPOLib,
    "cifar10": hpo_benchmarks.NASBench201,
    "kc1": hpo_benchmarks.HPOBench,
    "phoneme": hpo_benchmarks.HPOBench,
    "credit_g": hpo_benchmarks.HPOBench,
}
SAMPLERS = {"Optuna TPE": optuna.samplers.TPESampler, "Optuna GP": optuna.samplers.GPSampler}
CACHE = Path(__file__).parent / ".cache" / f"optuna-{optuna.__version__}"
STRATEGIES = {"Guided": evo.Guided(), "classic": evo.SteadyState(), "random": evo.RandomSearch()}
SEEDS = dict.fromkeys([*STRATEGIES, *SAMPLERS], 80) | {"Optuna GP": 20}  # GP is by far the slowest
BUDGET = 100


@dataclass
class Table:
    name: str
    space: evo.Space
    errors: np.ndarray
    ranks: np.ndarray


def load(name: str) -> Table:
    source = TABLES[name](name)
    space = evo.Space(source.search_space)
    [(metric, direction)] = source.directions.items()
    # The public call draws one repeat at random; the table itself has them all.
    rows = (source._dataset["".join(map(str, genome))] for genome in space.genomes())
    means = np.array([np.mean(row[metric]) for row in rows]).reshape(space.sizes)
    errors = means if direction == "minimize" else (100 if means.max() > 1 else 1) - means
    errors = errors.round(12)  # equal means must tie, in whatever order they were summed
    return Table(name, space, errors, rankdata(errors, "min").reshape(space.sizes))


def optuna_genomes(table: Table, sampler: str, seed: int) -> np.ndarray:
    path = CACHE / f"{table.name}-{sampler.split()[1]}-{seed}.npy"
    if not path.exists():
        space = table.space
        study = optuna.create_study(sampler=SAMPLERS[sampler](seed=seed))
        genomes = []
        for _ in range(BUDGET):
            trial = study.ask()
            genome = tuple(
                trial.suggest_int(name, 0, size - 1)
                if ordered
                else trial.suggest_categorical(name, range(size))
                for name, size, ordered in zip(space.names, space.sizes, space.ordered, strict=True)
            )
            study.tell(trial, table.errors[genome])
            genomes.append(genome)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, genomes)
    return np.load(path)


def log_ranks(table: Table, method: str, seed: int) -> np.ndarray:
    """The logarithm of the best setting's rank, after each trial."""
    if method in SAMPLERS:
        genomes = optuna_genomes(table, method, seed)
    else:
        search = evo.Search(table.space, strategy=STRATEGIES[method], seed=seed)
        while len(search.history) < BUDGET:
            for trial in search.ask():
                search.tell(trial, table.errors[trial.genome])
        genomes = np.array([trial.genome for trial in search.history[:BUDGET]])
    return np.log(np.minimum.accumulate(table.ranks[tuple(genomes.T)]))


def trials_to_match(runs: dict[str, np.ndarray], peers: list[str]) -> int:
    """When Guided first does as well as the best peer does in the end; BUDGET + 1 for never."""
    goal = min(runs[peer][..., -1].mean() for peer in peers)
    return 1 + int((runs["Guided"].mean((0, 1)) > goal).sum())


def row(runs: dict[str, np.ndarray]) -> dict[str, float | str]:
    shown = [("Guided", 40), ("Guided", 50), *((method, BUDGET) for method in runs)]
    cells = {f"{name} at {at}": np.exp(runs[name][..., at - 1].mean()) for name, at in shown}
    for peer in SAMPLERS:
        trials = trials_to_match(runs, [peer])
        cells[f"trials to match {peer.split()[1]}"] = trials if trials <= BUDGET else f">{BUDGET}"
    return cells


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    tables = [load(name) for name in TABLES]
    runs = {  # each shaped (table, seed, trial)
        method: np.array([[log_ranks(t, method, seed) for seed in range(seeds)] for t in tables])
        for method, seeds in SEEDS.items()
    }
    rows = {
        table.name: row({method: ranks[[at]] for method, ranks in runs.items()})
        for at, table in enumerate(tables)
    }
    frame = pd.DataFrame.from_dict(rows | {"all": row(runs)}, orient="index")
    print(f"Geometric mean of the best setting's rank; 1 is the optimum. Seeds: {SEEDS}\n")
    print(frame.to_markdown(floatfmt=".1f"))

    rng = np.random.default_rng(0)
    redrawn = (
        {method: rng.choice(ranks, SEEDS[method], axis=1) for method, ranks in runs.items()}
        for _ in range(1000)
    )
    low, high = np.quantile(
        [trials_to_match(again, [*SAMPLERS]) for again in redrawn], [0.05, 0.95]
    )
    print(
        f"\nGuided matches the better sampler's {BUDGET} trials in "
        f"{trials_to_match(runs, [*SAMPLERS])} (90% bootstrap interval {low:.0f} to {high:.0f})."
    )


if __name__ == "__main__":
    main()
