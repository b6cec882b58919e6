"""Fair comparisons: equal budgets, the same seeds for every strategy, and many of them."""

import dataclasses
import itertools
import os
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.evolution.space import Space, as_space
from evo_lib.evolution.strategy import Strategy
from evo_lib.experiments.jobs import Batch, run_jobs, usual_workers
from evo_lib.experiments.landscape import Genes, Landscape
from evo_lib.experiments.results import NO_DIFFERENCE, Comparison
from evo_lib.experiments.runs import MOST_TRIALS
from evo_lib.experiments.significance import too_few
from evo_lib.files import PathLike
from evo_lib.running.folders import Folders
from evo_lib.running.history import History
from evo_lib.running.objective import Objective, Traits
from evo_lib.running.search import Search
from evo_lib.strategies.genetic import RandomSearch
from evo_lib.text import listing

MOST_SEEDS = 10_000
MOST_COMBINATIONS = 10_000
A_STRATEGY = "a strategy such as evo.SteadyState()"


def compare(
    space: Genes,
    objective: Objective,
    strategies: Mapping[str, Strategy] | Sequence[Strategy],
    seeds: int | Sequence[int] = 30,
    budget: int = 100,
    *,
    target: float | None = None,
    journal: PathLike | None = None,
    workers: Any = None,
    progress: bool = True,
    check_objective: bool = True,
    stop_early: bool = False,
    curves: bool = False,
    catch: Any = (),
    timeout: float | None = None,
) -> Comparison:
    """Run each strategy once on each seed, for `budget` trials, and see which is really better.

    strategies: a dict from names to strategies, or a list, in which each is named by its class.
    seeds: how many, counting from 0, or a list of them.
    target: what counts as success. By default it is the error of a landscape's best 1% of
        settings, or else the objective's known optimum, or else the median result of all runs.
    journal: a folder that gets a journal for each search. The same call then goes on after a crash,
        and so does one with more seeds, more strategies or a larger budget.
    workers: a number (-1 for every core), an executor or a dask client. By default, long work with
        a built-in objective gets every core, and your own objective runs in this process.

    The other arguments are those of `Search` and `Search.run`.
    """
    space, named, seeds = as_space(space), _named(strategies), _seeds(seeds)
    checks.instance("objective", objective, Callable, "a function of params")
    checks.instance("journal", journal, str | os.PathLike | None, "the path of a folder")
    budget = checks.whole("budget", budget, 1, MOST_TRIALS // (len(named) * len(seeds)))
    target = None if target is None else checks.number("target", target)
    if isinstance(objective, Landscape):
        objective = objective.within(space)
    traits = Traits.of(objective)

    folder = None if journal is None else Path(journal).expanduser().resolve()
    if folder and folder.is_file():
        raise NotADirectoryError(checks.refusal("journal", "a folder rather than a file", journal))
    if folder is None and (traits.takes_trial or any(one.continues for one in named.values())):
        folder = Folders(None).root  # a worker's own temporary folder would end with the worker
    folders = {name: folder / _folder_name(name) for name in named} if folder else {}

    def run_search(job: tuple[str, int]) -> History:
        name, seed = job
        path = folders[name] / f"seed-{seed}.jsonl" if folders else None
        search = Search(
            space,
            objective,
            named[name],
            seed,
            journal=None if journal is None else path,
            check_objective=check_objective,
            stop_early=stop_early,
            curves=curves,
        )
        search.folders = Folders(path)
        search.run(budget, catch=catch, timeout=timeout, progress=False)
        # Only the record is kept. The objective and its data need not travel back from a worker.
        record = search.until(max(search.generation, search.history[-1].generation))
        record.identity, record.stop_reason = search.identity, search.stop_reason
        record.objective, record.traits = None, Traits()
        return record

    finished: dict[tuple[str, int], History] = {}
    jobs = [(name, seed) for seed in seeds for name in named]
    batch = Batch(run_search, traits.releases_gil)
    workers = usual_workers(objective) if workers is None else workers
    run_jobs(batch, jobs, finished.__setitem__, workers, "search", progress)
    for search in finished.values():
        search.space, search.objective, search.traits = space, objective, traits

    searches = {name: [finished[name, seed] for seed in seeds] for name in named}
    result = Comparison.of(searches, budget, target=target)
    result.notes += _notes(space, named, budget)
    return result


def sweep(
    space: Genes,
    objective: Objective,
    strategy: Strategy,
    seeds: int | Sequence[int] = 30,
    budget: int = 60,
    **settings: Any,
) -> "Sweep":
    """Compare every combination of a strategy's own settings. It takes `compare`'s options too.

    sweep(space, objective, SteadyState(), population_size=[5, 20], mutation_rate=[0.1, 0.5])
    """
    checks.instance("strategy", strategy, Strategy, A_STRATEGY)
    option_names = compare.__kwdefaults__ or {}
    options = {name: settings.pop(name) for name in option_names if name in settings}
    if not settings:
        raise ValueError("Name the settings to sweep, as in population_size=[5, 10, 20].")
    for name, values in settings.items():
        checks.choice("a setting", name, [field.name for field in dataclasses.fields(strategy)])
        if isinstance(values, str) or not np.iterable(values):
            raise TypeError(checks.refusal(name, "a list of the values to try", values))
    grid = Space({name: list(values) for name, values in settings.items()})
    checks.whole("the number of combinations of settings", grid.size, 1, MOST_COMBINATIONS)
    shown, variants = Space(grid.describe()), {}
    for genome in grid.genomes():
        name = ", ".join(f"{key}={value!r}" for key, value in shown.decode(genome).items())
        variants[name] = dataclasses.replace(strategy, **grid.decode(genome))
    result = compare(space, objective, variants, seeds, budget, **options)
    fields = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    return Sweep(**fields, grid=grid)


@dataclasses.dataclass(repr=False, eq=False)
class Sweep(Comparison):
    """A comparison of one strategy's `settings`; its tables have a column for each of them.

    `tests()` sets the combination with the best median against each of the others.
    """

    grid: Space = dataclasses.field(kw_only=True)

    @property
    def settings(self) -> tuple[str, ...]:
        return self.grid.names

    @property
    def best(self) -> dict[str, Any]:
        """The settings with the best median result; among equals, the best mean."""
        genomes = dict(zip(self.runs, self.grid.genomes(), strict=True))
        return self.grid.decode(genomes[self.ranking[0]])

    def _pairs(self) -> list[tuple[str, str]]:
        return [(self.ranking[0], name) for name in self.runs if name != self.ranking[0]]

    def _findings(self) -> list[str]:
        verdicts = list(self.tests()["verdict"])
        equals = (
            f"Against {verdicts.count(NO_DIFFERENCE)} of the other {len(verdicts)} there is "
            f"{NO_DIFFERENCE} at the 5% level."
        )
        finding = f"The best median is at {self.ranking[0]}."
        return [finding, too_few(self._seeds) or equals] if verdicts else [finding]

    def _keys(self) -> pd.DataFrame:
        genes = zip(self.grid.describe().values(), self.grid.ordered, strict=True)
        # As text, because pandas would take a mutation rate of None for a missing cell.
        columns = (values if numbers else map(str, values) for values, numbers in genes)
        return pd.DataFrame(itertools.product(*columns), columns=list(self.settings))


def _folder_name(name: str) -> str:
    """The checksum keeps apart names that differ only in their signs or capitals."""
    words = "-".join(re.findall(r"\w+", name))[:50]
    return f"{words}-{zlib.crc32(name.encode()):08x}"


def _named(strategies: Any) -> dict[str, Strategy]:
    checks.instance("strategies", strategies, (Mapping, list, tuple), "a dict or list of them")
    if not isinstance(strategies, Mapping):
        kinds = [type(strategy).__name__ for strategy in strategies]
        listed, strategies = strategies, {}
        for at, kind in enumerate(kinds):
            number = kinds[: at + 1].count(kind)
            name = kind if kinds.count(kind) == 1 else f"{kind} {number}"
            strategies[name] = listed[at]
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


def _notes(space: Space, named: dict[str, Strategy], budget: int) -> list[str]:
    if budget >= space.size:
        return ["The budget uses up the space, so only the trials to the target can differ."]
    breeders = {name: each for name, each in named.items() if not isinstance(each, RandomSearch)}
    if unbred := [name for name, each in breeders.items() if each.population_size >= budget]:
        return [f"No evolution took place for {listing(unbred, 3)}: the start used the budget."]
    return []
