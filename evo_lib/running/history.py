"""What a search has found so far, whether it is live or was read from a journal."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import replace
from html import escape
from operator import attrgetter
from statistics import fmean
from typing import TYPE_CHECKING, Any

from evo_lib import checks
from evo_lib.evolution.space import Space
from evo_lib.evolution.strategy import Strategy
from evo_lib.evolution.trial import Trial
from evo_lib.running.convergence import has_converged
from evo_lib.running.objective import Traits
from evo_lib.strategies.pareto import default_goals, pareto_front
from evo_lib.text import as_written, counted

if TYPE_CHECKING:
    import pandas as pd

NUMBER, GENERATION = attrgetter("number"), attrgetter("generation")
USED_UP = "the space is used up"
CONVERGED = "the population has converged, and breeds hardly any new settings"


class History:
    """The trials of a search in `history`, and its population after each generation."""

    def __init__(self, space: Space, strategy: Strategy, seed: int, objective: Any) -> None:
        self.space, self.strategy, self.seed, self.objective = space, strategy, seed, objective
        self.traits = Traits.of(objective)
        self.identity: dict[str, str] = {}  # of the objective; see sameness.py
        self.history: list[Trial] = []
        self.populations: list[list[Trial]] = []
        self.repeats: dict[int, list[Trial]] = {}  # generation -> the repeats that it kept
        self.retests: dict[int, dict[int, float]] = {}  # trial number -> repeat -> error
        self.stop_reason = ""
        self.elapsed = 0.0  # when its latest trial ended, in seconds for which it had run
        self._lowest: Trial | None = None

    def keep(self, trial: Trial) -> None:
        """Put a finished trial in its place. Doing so again after an interrupt does no harm."""
        lowest = self._lowest
        can_win = not (trial.failed or trial.stopped)
        if can_win and (not lowest or (trial.error, trial.number) < (lowest.error, lowest.number)):
            self._lowest = trial
        self.elapsed = max(self.elapsed, trial.ended)
        at = bisect_left(self.history, trial.number, key=NUMBER)
        if at == len(self.history) or self.history[at].number != trial.number:
            self.history.insert(at, trial)

    def trial(self, number: int) -> Trial:
        """The finished trial with that number."""
        at = bisect_left(self.history, number, key=NUMBER)
        if at == len(self.history) or self.history[at].number != number:
            raise ValueError(f"there is no finished trial {number}")
        return self.history[at]

    def brood(self, generation: int) -> list[Trial]:
        """The finished children of a generation: its new trials, and then its repeats."""
        first = bisect_left(self.history, generation, key=GENERATION)
        last = bisect_right(self.history, generation, key=GENERATION)
        return self.history[first:last] + self.repeats.get(generation, [])

    def until(self, generation: int) -> "History":
        """A copy of the record, as it was at the end of that generation."""
        then = History(self.space, self.strategy, self.seed, self.objective)
        for trial in self.history[: bisect_right(self.history, generation, key=GENERATION)]:
            then.keep(trial)
        then.populations = self.populations[: generation + 1]
        then.repeats = {at: kept for at, kept in list(self.repeats.items()) if at <= generation}
        return then

    @property
    def generation(self) -> int:
        """The generation under way. The random start is generation 0."""
        return len(self.populations)

    @property
    def population(self) -> list[Trial]:
        """The trials that may breed, best first."""
        return list(self.populations[-1]) if self.populations else self.strategy.rank(self.history)

    @property
    def used_up(self) -> bool:
        every_setting = len(self.history) >= self.space.size and not self.strategy.continues
        return every_setting or self.stop_reason == USED_UP

    @property
    def converged(self) -> bool:
        return self.converged_after(self.generation)

    def converged_after(self, generations: int) -> bool:
        """Whether the population had converged by then, which only kept repeats let it do."""
        if not self.repeats:
            return False
        return has_converged(self.strategy, self.history, self.populations, generations)

    @property
    def lowest_error(self) -> float:
        """The lowest error in the history; infinite while no trial has succeeded."""
        return self._lowest.error if self._lowest else math.inf

    @property
    def best(self) -> Trial:
        """The trial with the lowest error; after `retest`, the one with the lowest mean there."""
        if self._lowest is None:
            raise ValueError(f"There is no best trial. {self.status}")
        if self._lowest.number not in self.retests:
            return self._lowest
        error, number = min((fmean(again.values()), at) for at, again in self.retests.items())
        return replace(self.trial(number), error=error)

    def finalists(self, count: int) -> list[Trial]:
        """Up to `count` trials that ran to the end, lowest error first, and then oldest first."""
        succeeded = (trial for trial in self.history if not (trial.failed or trial.stopped))
        return sorted(succeeded, key=attrgetter("error"))[:count]

    def trials_after(self, generations: int) -> int:
        """The most trials that the search can have once that generation is finished."""
        trials = self.strategy.population_size + generations * self.strategy.brood_size
        return trials if self.strategy.continues else min(trials, self.space.size)

    @property
    def front(self) -> list[Trial]:
        """The Pareto front of the whole history, for the strategy's goals."""
        goals = getattr(self.strategy, "goals", None) or default_goals(self.history)
        return pareto_front([trial for trial in self.history if not trial.stopped], goals)

    @property
    def status(self) -> str:
        """How far the search got, why it stopped, and anything that should temper trust in it."""
        if not self.history:
            return "No trial has been run."
        reason = self.stop_reason
        if self.used_up:
            reason = USED_UP
        elif self.converged:
            reason = CONVERGED
        trials = counted(len(self.history), "trial")
        sentences = [f"Stopped after {trials}: {reason}." if reason else f"{trials} so far."]
        failures = [trial for trial in self.history if trial.failed]
        if len(failures) == len(self.history):
            sentences.append("Every one failed or gave NaN or infinity, so no trial succeeded.")
        elif failures:
            sentences.append(f"{len(failures):,} failed.")
        if messages := [trial.message for trial in failures if trial.message]:
            sentences.append(f"The latest failure was {messages[-1][:200].rstrip('.')}.")
        if stopped := sum(trial.stopped for trial in self.history):
            sentences.append(f"{stopped:,} stopped early.")
        origins = Counter(trial.origin for trial in self.history)
        if self.generation <= 1 and self.history[-1].generation == 0 and not self.used_up:
            size = self.strategy.population_size
            sentences.append(f"With a starting population of {size:,}, no evolution took place.")
        elif self.strategy.lag and origins["start"] == len(self.history) and not self.used_up:
            sentences.append(f"With lag={self.strategy.lag}, no evolution took place yet.")
        if origins["fill-in"]:
            sentences.append(f"Random fill-ins for refused children: {origins['fill-in']:,}.")
        return " ".join(sentences)

    def to_frame(self, timing: bool = False) -> "pd.DataFrame":
        """One row for each trial. `timing` adds the seconds, which differ from run to run.

        A gene or metric whose name is taken gets the prefix "param_" or "metric_".
        """
        import pandas as pd

        def column(name: str) -> list[Any]:
            return [getattr(trial, name) for trial in self.history]

        result = self.traits.result
        errors = pd.Series([trial.metrics["error"] for trial in self.history], dtype=float)
        lowest = errors.mask(pd.Series(column("stopped"), dtype=bool)).cummin().ffill()
        first = {"number": column("number"), "generation": column("generation")}
        last = {result: self.traits.shown(errors), f"best_{result}": self.traits.shown(lowest)}
        last |= {name: column(name) for name in ("failed", "origin", "parents")}
        last |= {name: column(name) for name in ("stopped", "message") if any(column(name))}
        if checks.flag("timing", timing):
            last |= {name: column(name) for name in ("seconds", "started", "ended")}

        def add(columns: dict[str, Any], name: str, prefix: str, rows: list[Any]) -> None:
            label = name
            while label in first or label in last:
                label = prefix + label
            columns[label] = [row.get(name) for row in rows]

        params, metrics = column("params"), column("metrics")
        for name in self.space.names:
            add(first, name, "param_", params)
        for name in dict.fromkeys(name for row in metrics for name in row if name != result):
            add(last, name, "metric_", metrics)
        return pd.DataFrame(first | last)

    def run(self, *limits: Any, **named: Any) -> Any:
        raise TypeError(
            "This is only the record of a search. To go on, create it again: "
            "evo.Search(space, objective, strategy, seed, journal=path).run(budget)."
        )

    def _summary(self) -> list[str]:
        name = getattr(self.strategy, "name", type(self.strategy).__name__)
        lines = [f"{name} search, seed {self.seed}. {self.status}"]
        if self._lowest:
            best = self.best
            result = f"{self.traits.shown(best.error):.4g}"
            if best.number in self.retests:
                result += " (mean of its retests)"
            lines.append(f"Best {self.traits.label}: {result}, in trial {best.number}")
            lines.append(", ".join(f"{name}={value!r}" for name, value in best.params.items()))
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._summary())

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(escape, self._summary()))
        return as_written(f'<pre style="white-space: pre-wrap; font-family: inherit">{lines}</pre>')
