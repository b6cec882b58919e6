"""Fair comparisons: equal budgets, the same seeds for every strategy, and many of them."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.evolution.space import Space, as_space
from evo_lib.experiments.jobs import Batch, run_jobs
from evo_lib.experiments.landscape import Genes, Landscape
from evo_lib.experiments.results import Comparison, Sweep
from evo_lib.running.search import Objective, Search
from evo_lib.strategies.genetic import RandomSearch, Strategy

MOST_SEEDS = 10_000
MOST_TRIALS = 100_000_000  # in all, since each is kept as a number
A_STRATEGY = "a strategy such as evo.SteadyState()"


def compare(
    space: Genes,
    objective: Objective,
    strategies: Mapping[str, Strategy] | Sequence[Strategy],
    seeds: int | Sequence[int] = 30,
    budget: int = 100,
    *,
    target: float | None = None,
    workers: Any = None,
    progress: bool = True,
) -> Comparison:
    """Run each strategy once on each seed, for `budget` trials, and see which is really better.

    strategies: a dict from names to strategies, or a list, in which each is named by its class.
    seeds: how many, counting from 0, or a list of them.
    target: the error that counts as success. By default it is that of a landscape's best 1% of
        settings, or else the objective's known optimum, or else the median result of all runs.
    workers: a number, an executor or a dask client; by default, every core if the work is long.
        It changes the speed, never the result.
    """
    space, named, seeds = as_space(space), _named(strategies), _seeds(seeds)
    checks.instance("objective", objective, Callable, "a function of params")
    budget = checks.whole("budget", budget, 1, MOST_TRIALS // (len(named) * len(seeds)))
    target = None if target is None else checks.number("target", target)
    landscape = objective.within(space) if isinstance(objective, Landscape) else None
    objective = landscape or objective
    # An optimum that the space leaves out would be a goal that no strategy can reach.
    whole = getattr(objective, "space", space) == space
    optimum = getattr(objective, "optimum", None) if whole else None

    run = partial(_best_so_far, space, objective, named, budget)
    batch = Batch(run, getattr(objective, "releases_gil", False))
    jobs = [(name, seed) for seed in seeds for name in named]
    results = np.array(run_jobs(batch, jobs, workers, "search", progress))
    curves = {name: results[at :: len(named)] for at, name in enumerate(named)}

    if target is None:
        target = landscape.threshold(0.01) if landscape else optimum
    if target is None:
        target = float(np.median(results[:, -1]))
    label = str(getattr(objective, "label", "error"))
    notes = _notes(space, named, budget, results[:, -1])
    return Comparison(curves, seeds, budget, label, optimum, target, notes, landscape)


def sweep(
    space: Genes,
    objective: Objective,
    strategy: Strategy,
    seeds: int | Sequence[int] = 30,
    budget: int = 60,
    *,
    target: float | None = None,
    workers: Any = None,
    progress: bool = True,
    **settings: Iterable[Any],
) -> Sweep:
    """Compare every combination of a strategy's own settings. The rest is as in `compare`.

    sweep(space, objective, SteadyState(), population_size=[5, 20], mutation_rate=[0.1, 0.5])
    """
    checks.instance("strategy", strategy, Strategy, A_STRATEGY)
    if not settings:
        raise ValueError("Name the settings to sweep, as in population_size=[5, 10, 20].")
    for name in settings:
        checks.choice("a setting", name, [field.name for field in dataclasses.fields(strategy)])
    grid = Space(settings)
    checks.whole("the number of combinations of settings", grid.size, 1, 10_000)
    shown, variants = Space(grid.describe()), {}
    for genome in grid.genomes():
        name = ", ".join(f"{key}={value!r}" for key, value in shown.decode(genome).items())
        variants[name] = dataclasses.replace(strategy, **grid.decode(genome))
    result = compare(
        space, objective, variants, seeds, budget, target=target, workers=workers, progress=progress
    )
    return Sweep(**vars(result), grid=grid)


def _best_so_far(
    space: Space, objective: Objective, named: dict[str, Strategy], budget: int, job: tuple
) -> np.ndarray:
    name, seed = job
    search = Search(space, objective, named[name], seed).run(budget, progress=False)
    errors = np.full(budget, math.inf)  # past the end of a used-up space, the best stays the best
    errors[: len(search.history)] = [trial.error for trial in search.history]
    return np.minimum.accumulate(errors)


def _named(strategies: Any) -> dict[str, Strategy]:
    checks.instance("strategies", strategies, (Mapping, list, tuple), "a dict or list of them")
    if not isinstance(strategies, Mapping):
        kinds = [type(strategy).__name__ for strategy in strategies]
        strategies = {
            kind if kinds.count(kind) == 1 else f"{kind} {kinds[: at + 1].count(kind)}": strategy
            for at, (kind, strategy) in enumerate(zip(kinds, strategies, strict=True))
        }
    checks.whole("the number of strategies", len(strategies), 1)
    for name, strategy in strategies.items():
        checks.instance("each name in strategies", name, str, "text")
        checks.instance("each of the strategies", strategy, Strategy, A_STRATEGY)
    return dict(strategies)


def _seeds(seeds: Any) -> tuple[int, ...]:
    seeds = seeds.tolist() if isinstance(seeds, np.ndarray) and seeds.ndim else seeds
    if not isinstance(seeds, list | tuple | range):
        seeds = range(checks.whole("seeds, unless it is a list,", seeds, 1, MOST_SEEDS))
    checks.whole("the number of seeds", len(seeds), 1, MOST_SEEDS)
    listed = tuple(checks.whole("each of the seeds", seed) for seed in seeds)
    if len(set(listed)) < len(listed):  # a repeat would count as fresh evidence
        raise ValueError(checks.refusal("seeds", "all different", seeds))
    return listed


def _notes(space: Space, named: dict[str, Strategy], budget: int, finals: np.ndarray) -> list[str]:
    notes = []
    breeders = {name: each for name, each in named.items() if not isinstance(each, RandomSearch)}
    unbred = [name for name, strategy in breeders.items() if strategy.population_size >= budget]
    if budget >= space.size:
        notes.append("The budget uses up the space, so only the trials to the target can differ.")
    elif unbred:
        names = "; ".join(unbred) if len(unbred) <= 3 else f"{len(unbred)} of them"
        notes.append(f"No evolution took place for {names}: the start used the whole budget.")
    if failures := np.isinf(finals).sum():
        notes.append(f"In {failures:,} of {len(finals):,} searches no trial succeeded.")
    return notes
