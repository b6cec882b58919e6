"""The search: one strategy on one objective with one seed."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from itertools import takewhile
from operator import attrgetter
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.evolution.space import Genome, Params, Space, as_space
from evo_lib.evolution.trial import Child, Trial, as_metrics
from evo_lib.files import PathLike
from evo_lib.progress import progress_bar
from evo_lib.running import rules
from evo_lib.running.history import History
from evo_lib.running.identity import Identity
from evo_lib.running.journal import Journal
from evo_lib.running.limits import Limits
from evo_lib.running.retest import retest
from evo_lib.running.starts import starting_points
from evo_lib.running.workers import Evaluation, Workers
from evo_lib.strategies.genetic import Strategy

Objective = Callable[[Params], Any]
RETRIES = 12  # repeats in a row before a random genome fills in


class Stream:
    """Random numbers for one purpose. A generation gets the same ones however it was reached."""

    def __init__(self, seed: int, purpose: int) -> None:
        self._rng = np.random.Generator(np.random.Philox(np.random.SeedSequence((seed, purpose))))
        self._state: Any = self._rng.bit_generator.state

    def at(self, generation: int) -> np.random.Generator:
        # Philox encrypts a counter, so setting that is as good as seeding anew, and quicker.
        self._state["state"]["counter"][2] = generation
        self._rng.bit_generator.state = self._state
        return self._rng


class Search(History):
    """Minimise `objective(params)` over a space: `Search(space, objective).run(budget=50).best`.

    The objective returns an error, or a dict of metrics that holds "error". Without an objective,
    drive the search with `ask` and `tell`. The strategy is `Guided()` unless you name another.

    journal: a file that gets each trial as it finishes. If it exists, the search goes on from it.
    start: params to try first, or an earlier search or its journal, whose results are carried over.
    check_objective: refuse results of an objective whose code or data differ from this one's.
    """

    def __init__(
        self,
        space: Space | Mapping[str, Iterable[Any]],
        objective: Objective | None = None,
        strategy: Strategy | None = None,
        seed: int = 0,
        *,
        journal: PathLike | None = None,
        start: Iterable[Params] | History | PathLike | None = None,
        check_objective: bool = True,
    ) -> None:
        checks.instance("objective", objective, (Callable, type(None)), "a function of params")
        if strategy is None:
            from evo_lib.strategies.guided import (
                Guided,  # loads SciPy, which the others do not need
            )

            strategy = Guided()
        checks.instance("strategy", strategy, Strategy, "a strategy such as evo.SteadyState()")
        checks.flag("check_objective", check_objective)
        space, seed = as_space(space), checks.whole("seed", seed)
        super().__init__(space, strategy, seed, Identity(objective, genes=space.names))
        self.objective = objective
        self.seen: set[Genome] = set()
        self.scratch: dict[Any, Any] = {}  # for a strategy to keep what it could work out again
        self._breeding, self._survival = Stream(self.seed, 0), Stream(self.seed, 1)
        self._brood: list[Trial] = []
        self._open: dict[int, Trial] = {}
        self._foreign = any(map(rules.is_foreign, [type(strategy), *vars(strategy).values()]))
        self._start = starting_points(self, start, check_objective)
        self._journal = None if journal is None else Journal(journal)
        with self._writing():
            given = list(self._start)
            if self._journal and (recorded := self._journal.attach(self, given, check_objective)):
                self._resume(recorded)
            if self._start and self.generation == 0:
                for trial in self.ask():
                    if earlier := self._start.get(trial.genome):
                        self.tell(trial, earlier.metrics, earlier.seconds)

    def ask(self) -> list[Trial]:
        """The generation's trials that still need a result; empty once the space is used up."""
        if not self._open:
            self._close_generation()
            self._open_generation({})
        return list(self._open.values())

    def tell(self, trial: Trial, result: Any, seconds: float = 0.0) -> None:
        """Give a trial from `ask` its error or dict of metrics, in any order. NaN is a failure."""
        checks.instance("trial", trial, Trial, "a trial from ask()")
        asked = self._open.get(trial.number)
        if asked is None or asked.genome != trial.genome:
            raise ValueError(f"Trial {trial.number} already has a result, or is another search's.")
        self._record(asked, as_metrics(result), checks.number("seconds", seconds, 0))

    def run(
        self,
        budget: int | None = None,
        *,
        generations: int | None = None,
        seconds: float | None = None,
        target: float | None = None,
        stall: int | None = None,
        workers: int | Executor = 1,
        progress: bool = True,
        callback: Callable[[Trial], object] | None = None,
    ) -> "Search":
        """Evaluate trials until the first limit is reached, and return the search.

        budget, generations: totals, so `run(50)` and then `run(100)` equals `run(100)`.
        seconds: no trial starts later than this after the call.
        target, stall: stop at the end of a generation once the error is this low, or once this
            many trials have brought no improvement.
        workers: a number, an executor or a dask client. It changes the speed, never the result.
        callback: called with each finished trial.

        After an error or an interrupt the finished trials are kept, and `run` can go on.
        """
        limits = Limits(budget, generations, seconds, target, stall)
        checks.instance("callback", callback, (Callable, type(None)), "a function of a trial")
        self.stop_reason = ""
        with (
            self._writing(),
            Workers(Evaluation(self.objective), workers) as pool,
            progress_bar(limits.trials(self), "trial", progress) as report,
        ):
            pool.warn_if_idle(self.strategy.brood_size)
            self._close_generation()  # in case an interrupt came just before it
            while not (reason := limits.reached(self)):
                trials = self.ask()[: None if budget is None else budget - len(self.history)]
                in_time = takewhile(lambda _: time.monotonic() < limits.deadline, trials)
                for trial, (metrics, duration) in pool.map(in_time, attrgetter("params")):
                    self._record(trial, metrics, duration)
                    report(len(self.history), f"best error {self.lowest_error:.4g}")
                    if callback:
                        callback(trial)
        self.stop_reason = reason
        return self

    retest = retest

    @staticmethod
    def open(journal: PathLike) -> History:
        """Read a journal, to look at or plot without its objective. The file is not changed."""
        return Journal(journal).read()

    def _open_generation(self, finished: dict[int, Trial]) -> None:
        """Breed the next generation, of which a journal may hold some `finished` trials."""
        first = len(self.history)
        children = self._breed()
        if self._foreign and self.generation <= 3 and children != self._breed():
            rule = "it keeps no state and all its randomness comes from `rng`"
            raise rules.broken(self.strategy, rule, "other children the second time")
        taken = {trial.genome for trial in finished.values()}
        fresh = (pair for pair in children if pair[0].genome not in taken)
        brood = [
            finished.get(number) or self._trial(number, *next(fresh))
            for number in range(first, first + len(children))
        ]
        self.seen |= taken
        self._brood, self._open = (
            brood,
            {trial.number: trial for trial in brood if not trial.metrics},
        )

    def _trial(self, number: int, child: Child, refused: tuple[Genome, ...]) -> Trial:
        return Trial(number, self.generation, self.space.decode(child.genome), *child, refused)

    def _breed(self) -> list[tuple[Child, tuple[Genome, ...]]]:
        """The generation's children, each with the repeats that were refused before it."""
        if len(self.seen) != len(self.history):  # after a resume, or breeding that was cut short
            self.seen = {trial.genome for trial in self.history}
        rng = self._breeding.at(self.generation)
        children: list[tuple[Child, tuple[Genome, ...]]] = []
        if self.generation == 0:
            breed, count = self.strategy.start, self.strategy.population_size
            for genome, earlier in self._start.items():
                children.append((Child(genome, origin="carried" if earlier else "given"), ()))
            self.seen.update(self._start)
        else:
            breed, count = self.strategy.breed, self.strategy.brood_size
        candidates = breed(self, rng)
        if self._foreign:
            candidates = rules.children(breed, candidates, self.space, len(self.history))
        while len(children) < count and len(self.seen) < self.space.size:
            children.append(self._first_unseen(candidates, rng))
            self.seen.add(children[-1][0].genome)
        return children

    def _first_unseen(
        self, candidates: Iterator[Child], rng: np.random.Generator
    ) -> tuple[Child, tuple[Genome, ...]]:
        refused: list[Genome] = []
        for child in candidates:
            if child.genome not in self.seen:
                return child, tuple(refused)
            refused.append(child.genome)
            if len(refused) == RETRIES:
                break
        while (genome := self.space.sample(rng)) in self.seen:
            pass
        return Child(genome, origin="fill-in"), tuple(refused)

    def _record(self, trial: Trial, metrics: dict[str, Any], seconds: float) -> None:
        with self._writing():
            trial.finish(metrics, seconds)
            if self._journal:
                self._journal.add_trial(trial)
            self.keep(trial)
            del self._open[trial.number]
            self._close_generation()

    def _close_generation(self) -> None:
        """Let the strategy choose the survivors, once, when every child has its result."""
        if self._open or not self._brood or self._brood[0].generation < self.generation:
            return
        strategy, children = self.strategy, list(self._brood)
        if self.generation == 0:
            survivors = strategy.rank(children)[: strategy.population_size]
        else:
            survivors = strategy.survive(
                self.population, children, self._survival.at(self.generation)
            )
            if self._foreign:
                known = self.population + self._brood
                survivors = rules.members(strategy.survive, survivors, known)
            survivors = strategy.rank(survivors)
        if self._journal:
            self._journal.add_survivors(self.generation, len(self.history), survivors)
        self.populations.append(survivors)

    def _resume(self, recorded: History) -> None:
        self.populations, self.retests = recorded.populations, recorded.retests
        unfinished = {}
        for trial in recorded.history:
            trial.params = self.space.decode(trial.genome)
            if trial.generation == self.generation:
                unfinished[trial.number] = trial
            else:
                self.keep(trial)
        if unfinished:
            self._open_generation(unfinished)
            for trial in unfinished.values():
                self.keep(trial)
            self._close_generation()

    def _writing(self) -> AbstractContextManager[object]:
        return self._journal.writing() if self._journal else nullcontext()
