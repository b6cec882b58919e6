"""One run of any tuner, reduced to what a convergence curve needs."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.running.history import History
from evo_lib.running.search import Search
from evo_lib.text import format_number

MOST_TRIALS = 10_000_000  # in all, since each one is kept
# What a run can spend: the unit's name, and where it is learnt from.
UNITS = {"trial": "trials", "epoch": "epochs trained", "time": "seconds"}
SOURCES = {
    "epoch": 'A trial has them from a metric "epochs", its learning curve (for a built-in '
    'objective, pass curves=True), or a gene "epochs".',
    "time": "Searches, their journals and Optuna studies record them.",
}


@dataclass(frozen=True, eq=False)
class Run:
    """Each trial's error, and in `spent` the trials, epochs and seconds used when it ended.

    The error is infinite for a trial that failed or was stopped, since that cannot win.
    """

    errors: np.ndarray
    spent: dict[str, np.ndarray]
    maximized: bool
    seed: int | None = None
    is_over: bool = False  # it converged or used up its space, so more budget would change nothing

    def __len__(self) -> int:
        return len(self.errors)

    def costs(self, x: str) -> np.ndarray:
        if checks.choice("x", x, UNITS) not in self.spent:
            raise ValueError(f"A run does not know its {UNITS[x]}. {SOURCES[x]}")
        return self.spent[x]

    def length(self, x: str) -> float:
        return self.costs(x).max(initial=0).item()

    def best_after(self, x: str, amounts: Any) -> np.ndarray:
        """The lowest error once each amount was spent, and infinite until a trial has succeeded."""
        order = self.costs(x).argsort(kind="stable")  # on several workers, trials overtake
        lowest = np.minimum.accumulate(np.append(math.inf, self.errors[order]))
        return lowest[self.costs(x)[order].searchsorted(amounts, side="right")]

    def until(self, x: str, budget: float) -> "Run":
        kept = self.costs(x) <= budget
        spent = {name: costs[kept] for name, costs in self.spent.items()}
        is_over = self.is_over and all(kept)
        return replace(self, errors=self.errors[kept], spent=spent, is_over=is_over)


Runs = dict[str, list[Run]]


def opened(runs: Any) -> dict[str, list[Any]]:
    """Each name with a list of its runs, in which journals have become searches."""
    checks.instance("runs", runs, Mapping, "a dict from names to lists of runs")
    checks.whole("the number of names in runs", len(runs), 1)
    searches = {}
    for name, given in runs.items():
        checks.instance("each name in runs", name, str, "text")
        if isinstance(given, str | Mapping) or not np.iterable(given):
            raise TypeError(checks.refusal(f"runs[{name!r}]", "a list of runs", given))
        searches[name] = [
            Search.open(one) if isinstance(one, str | os.PathLike) else one for one in given
        ]
        checks.whole(f"the number of runs of {name!r}", len(searches[name]), 1)
    return searches


def as_runs(searches: dict[str, list[Any]], maximize: bool) -> Runs:
    """The runs, if they can meet in one comparison."""
    runs = {name: [as_run(source, maximize) for source in searches[name]] for name in searches}
    scored = [name for name in runs if any(run.maximized for run in runs[name])]
    if scored and not all(run.maximized for name in runs for run in runs[name]):
        raise ValueError(
            f"Runs of {scored[0]!r} maximise a score, and others minimise an error. All must "
            "measure the same thing. If lists hold scores, pass maximize=True."
        )
    for name, own in runs.items():
        checks.whole(f"the number of trials in each run of {name!r}", min(map(len, own)), 1)
        seeded = [(run.seed, run.errors.tobytes()) for run in own if run.seed is not None]
        if len(set(seeded)) < len(seeded):  # a copy would count as fresh evidence
            raise ValueError(f"{name!r} has the same run twice. Give each search its own seed.")
    return runs


def at_one_budget(runs: Runs, budget: float | None, x: str) -> tuple[Runs, float, list[str]]:
    """The runs, the budget at which they are compared, and notes on those that differ from it."""
    everyone = [run for own in runs.values() for run in own]
    lengths = [run.length(x) for run in everyone]
    open_ended = [run.length(x) for run in everyone if not run.is_over]
    notes = []
    if budget is None:
        budget = min(open_ended, default=max(lengths))
        if budget < max(lengths):
            spread = f"{format_number(min(lengths))} to {format_number(max(lengths))} {UNITS[x]}"
            notes.append(f"The runs have {spread}, and are compared as far as all of them go.")
    else:
        if x == "trial":
            budget = checks.whole("budget", budget, 1, MOST_TRIALS // len(everyone))
        checks.number("budget", budget, 0)
        runs = {name: [run.until(x, budget) for run in own] for name, own in runs.items()}
        if short := sum(length < budget for length in open_ended):
            notes.append(f"{short:,} of {len(everyone):,} runs stop short of the budget.")
    if over := sum(run.is_over and run.length(x) < budget for run in everyone):
        notes.append(
            f"{over:,} of {len(everyone):,} searches converged or used up the space before the "
            "budget. Each keeps its best."
        )
    return runs, budget, notes


def as_run(source: Any, maximize: bool = False) -> Run:
    """From a search, an Optuna study, or a list of errors (of scores, if `maximize`)."""
    if isinstance(source, History):
        return _from_search(source)
    if hasattr(source, "directions"):
        return _from_study(source)
    try:
        values = np.array(source, float)
        return _run(-values if maximize else values, [], None, maximize)
    except (TypeError, ValueError):
        allowed = "a search, a journal, an Optuna study or a list of errors"
        raise TypeError(checks.refusal("each run", allowed, source)) from None


def _from_search(search: History) -> Run:
    trials = list(search.history)
    errors = [math.inf if trial.stopped else trial.error for trial in trials]
    epochs = [_epochs(trial.metrics, len(trial.curve), trial.params) for trial in trials]
    run = _run(errors, epochs, [trial.ended for trial in trials], search.traits.maximized)
    return replace(run, seed=search.seed, is_over=search.used_up or search.converged)


def _from_study(study: Any) -> Run:
    if len(study.directions) > 1:
        raise ValueError("A study with several objectives has no one curve to draw.")
    maximized = study.direction.name == "MAXIMIZE"
    trials = [trial for trial in study.get_trials(deepcopy=False) if trial.state.is_finished()]
    # A pruned trial has a value too, but it cannot win.
    values = np.array([t.value if t.state.name == "COMPLETE" else None for t in trials], float)
    epochs = [_epochs(t.user_attrs, len(t.intermediate_values), t.params) for t in trials]
    return _run(-values if maximized else values, epochs, _clock(trials), maximized)


def _clock(trials: list[Any]) -> list[float]:
    """When a study's trials ended, on a clock that stands still while none is running."""
    ends, idle, busy_until = {}, 0.0, 0.0
    for trial in sorted(trials, key=lambda trial: trial.datetime_start):
        start, end = trial.datetime_start.timestamp(), trial.datetime_complete.timestamp()
        idle += max(0, start - busy_until)
        ends[trial.number], busy_until = end - idle, max(busy_until, end)
    return [ends[trial.number] for trial in trials]


def _epochs(metrics: dict[str, Any], curve_length: int, params: dict[str, Any]) -> float:
    epochs = metrics.get("epochs") or curve_length or params.get("epochs")
    return epochs if isinstance(epochs, (int, float)) and epochs > 0 else 0


def _run(errors: Any, epochs: list[float], ends: list[float] | None, maximized: bool) -> Run:
    errors = np.where(np.isfinite(errors), errors, math.inf)
    if errors.ndim != 1:
        raise ValueError("A run is a flat list of errors.")
    spent = {"trial": np.arange(1, len(errors) + 1)}
    if any(epochs):
        spent["epoch"] = np.cumsum(epochs)
    if ends is not None:
        spent["time"] = np.array(ends, float)
    return Run(errors, spent, maximized)
