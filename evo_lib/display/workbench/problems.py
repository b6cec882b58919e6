"""What is searched, and the results that are kept so that a slider move need not repeat them."""

import math
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

import numpy as np

import evo_lib
from evo_lib.evolution.space import Params, Space
from evo_lib.experiments.comparison import compare
from evo_lib.experiments.landscape import Landscape
from evo_lib.experiments.results import Comparison
from evo_lib.genes.choices import identify
from evo_lib.running.evaluation import Evaluation, Job
from evo_lib.running.search import Search
from evo_lib.strategies.genetic import RandomSearch, Strategy
from evo_lib.training.objectives import ClassicObjective, NetworkObjective

MOST_RESULTS = 10_000
TRAINERS = NetworkObjective, ClassicObjective


class Memory(dict[Hashable, Any]):
    """The most recently used results, up to a limit."""

    def __init__(self, limit: int) -> None:
        self.limit = limit

    def recall(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        self[key] = value = self.pop(key) if key in self else compute()
        if len(self) > self.limit:
            self.pop(next(iter(self)), None)
        return value


class Problem:
    """A space and an objective, which the lines of `code` make."""

    def __init__(
        self, title: str, space: Space, objective: Any, code: list[str], reuse: bool = True
    ) -> None:
        self.title, self.space, self.objective, self.code = title, space, objective, code
        self.data: Any = objective.data if isinstance(objective, TRAINERS) else None
        self.trained = isinstance(objective, (*TRAINERS, Landscape))
        self.has_recording = False  # the People landscape holds this objective's results
        self.latest_seconds = np.inf
        self._results = Memory(MOST_RESULTS * reuse)
        self._curves, self._models = Memory(240 * reuse), Memory(2)
        self._identity: dict[str, str] = {}

    def search(self, space: Space, strategy: Strategy, seed: int) -> Search:
        search = Search(space, self.objective, strategy, seed)
        # Another cell may have changed a variable or a function that the objective reads.
        if search.identity != self._identity:
            self._identity = search.identity
            self._results, self._curves = Memory(self._results.limit), Memory(self._curves.limit)
        return search

    def knows(self, params: Params) -> bool:
        return _key(params) in self._results

    def evaluate(self, params: Params) -> tuple[dict[str, Any], float]:
        evaluate = Evaluation(self.objective)
        outcome = self._results.recall(_key(params), lambda: evaluate(Job(params)))
        metrics, self.latest_seconds = outcome[:2]
        return metrics, self.latest_seconds

    def model(self, params: Params) -> Any:
        """The network trained on all training rows, even if the search used a sample of them."""
        sampled = self.objective.data is not self.data
        objective = NetworkObjective(self.data, folds=1) if sampled else self.objective
        return self._models.recall(_key(params), lambda: objective.fit(params))

    def recording(self) -> Landscape | None:
        return evo_lib.people_landscape() if self.has_recording else None

    def contest(self, search: Search, seeds: int, budget: int) -> Iterator[Comparison]:
        """The search's strategy against random search, after each further seed."""
        objective, space = self.recording() or self.objective, search.space
        if free := isinstance(objective, Landscape):
            objective = objective.within(space)
        baseline = RandomSearch()
        named = {type(one).__name__: one for one in (search.strategy, baseline)}
        runs: dict[str, list[Any]] = {name: [] for name in named}
        genes = repr(space.describe())
        for seed in range(seeds):
            for name, strategy in named.items():
                # A longer run of the baseline begins with the shorter, so it serves many moves.
                length = math.ceil(budget / 100) * 100 if free and strategy is baseline else budget
                run = partial(compare, space, objective, {name: strategy}, [seed], length)
                key = genes, repr(strategy), seed, length
                result = self._curves.recall(key, partial(run, workers=1, progress=False))
                runs[name] += result.searches[name]
            yield Comparison.of(runs, budget)


def _key(params: Params) -> Hashable:
    return tuple(map(identify, params.values()))
