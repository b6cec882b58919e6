"""From a table to a tuned model and an honest score, in one call."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from typing import Any

import pandas as pd

from evo_lib import checks, cores
from evo_lib.dataset.table import Dataset
from evo_lib.files import PathLike
from evo_lib.progress import progress_bar
from evo_lib.running.search import Search
from evo_lib.running.workers import Workers
from evo_lib.stopping import Stopped, checkpoint, stop_when
from evo_lib.strategies.guided import Guided
from evo_lib.text import as_written, counted, format_number
from evo_lib.training import metrics
from evo_lib.training.model import Model
from evo_lib.tuning.ensemble import Ensemble, Finalists, TuningObjective
from evo_lib.tuning.plan import Plan, plan_for
from evo_lib.tuning.verdict import Verdict

FEWEST_TRIALS, MOST_TRIALS = 12, 60  # unless a budget or seconds are given
FINALISTS = 16  # the best trials, from which the members of the ensemble are chosen
MEMBERS, FEWEST_MEMBERS = 12, 4
SEARCH_SHARE = 0.75  # of `seconds`; the rest is for the final networks
INTERRUPTED = "it was interrupted"


@dataclass(frozen=True, eq=False, repr=False)
class Tuned:
    """What `tune` found: the `model`, the `search` behind it, its `scores` and a `verdict`."""

    data: Dataset
    metric: str
    model: Model
    search: Search
    account: str  # how the model was made

    @cached_property
    def test(self) -> Verdict:
        """Every model's `predictions` and `measures` on the test rows."""
        return Verdict(self.data, self.model, self.metric, self.search.seed)

    @property
    def scores(self) -> pd.DataFrame:
        """The test `score` of this and simpler models, with its 95% interval: `low` to `high`."""
        return self.test.scores.copy()

    @cached_property
    def verdict(self) -> str:
        """What the scores mean, in plain words."""
        return " ".join(self.test.sentences())

    @property
    def cautions(self) -> list[str]:
        """What to know before trusting the scores: a leak, ignored columns, merged labels, ..."""
        weights = self.model.class_weights
        if not weights or len(set(weights)) == 1:
            return list(self.data.cautions)
        if len(weights) == 2:
            rule = f"{self.data.classes[1]!r} from a probability of {weights[0]:.3g}, not from 0.5"
        else:
            rule = "the class with the largest probability times `class_weights`, not the likeliest"
        return [*self.data.cautions, f"To suit the metric, the model predicts {rule}."]

    @property
    def notes(self) -> list[str]:
        """What else was noticed about the table."""
        return [note for note in self.data.notes if note not in self.data.cautions]

    def __repr__(self) -> str:
        table = self.scores.to_string(float_format=format_number)
        parts = self.verdict, table, "\n".join(self.cautions), " ".join([*self.notes, self.account])
        return "\n\n".join(part for part in parts if part)

    def _repr_html_(self) -> str:
        table = self.scores.to_html(float_format=format_number, border=0)
        table = table.replace("<table", '<table style="margin-left: 0"')
        points = "".join(f"<li>{escape(caution)}</li>" for caution in self.cautions)
        rest = escape(" ".join([*self.notes, self.account]))
        rest = f'<ul>{points}</ul><p style="opacity: 0.7">{rest}</p>'
        return as_written(f"<p>{escape(self.verdict)}</p>{table}{rest}")


def tune(
    data: Dataset,
    budget: int | None = None,
    *,
    seconds: float | None = None,
    metric: str | None = None,
    seed: int = 0,
    ensemble: bool = True,
    journal: PathLike | None = None,
    workers: int | Executor | None = None,
    progress: bool = True,
) -> Tuned:
    """Tune networks on the training rows, then score them on the test rows beside simpler models.

    Show the result, or use its `model`, `search` and `scores`; `evo.report(result)` tells more.
    After an interrupt it holds the best model so far.

    budget: a total of trials. The default suits the table's size, and is the same on any machine.
    seconds: time for the search and the final networks. Scoring the simpler models comes on top.
    metric: "accuracy" (the default), "balanced_accuracy", "f1", "auc" or "log_loss"; for
        regression "rmse" (the default) or "mae".
    ensemble: False gives a single network instead of an average of several.
    journal: a file that keeps each trial. The same call, or a larger budget, goes on from it.
    workers: trials at a time, or an executor. The default uses every core. It changes no result.
    """
    started = time.monotonic()
    budget = None if budget is None else checks.whole("budget", budget, 1)
    seconds = math.inf if seconds is None else checks.number("seconds", seconds, 0)
    checks.flag("ensemble", ensemble)
    plan = plan_for(data)
    metric = metrics.metric_for(data.task, metric)
    # Accuracy moves in jumps, so it favours lucky settings. The Brier score is its smooth kin.
    guide = "brier" if metric == "accuracy" else metric
    objective = TuningObjective(plan.rows, plan.folds, guide, seed)
    strategy = Guided(population_size=len(plan.start), children=4 if plan.folds == 1 else 2)
    enough = max(1, cores.available() // plan.folds)
    pool = Workers(objective, enough if workers is None else workers)
    workers = pool.executor or min(pool.count, strategy.brood_size)  # other cores go to the folds

    with progress_bar(budget or 100, "trial" if budget else "%", progress) as report:
        search = Search(plan.space, objective, strategy, seed, journal=journal, start=plan.start)
        tuning = Tuning(search, plan, budget, seconds, started, workers, report)
        model, source = tuning.final_model(data, ensemble)
        objective.free_memory()
        result = Tuned(data, metric, model, search, _account(search, plan, model, source))
        if search.stop_reason != INTERRUPTED:  # or the simpler models wait until they are asked for
            tuning.say("scoring simpler models")
            with suppress(KeyboardInterrupt):
                _ = result.verdict
    return result


@dataclass
class Tuning:
    """The work of one call of `tune`, within its limits."""

    search: Search
    plan: Plan
    budget: int | None
    seconds: float  # infinite, if none were given
    started: float
    workers: Any
    report: Callable[..., None]

    def final_model(self, data: Dataset, ensemble: bool) -> tuple[Model, str]:
        """Search, and return a model even if that is cut short. The text says how it was made."""
        search, finalists = self.search, Finalists(FINALISTS if ensemble else 1)
        search.objective.on_trained = finalists.keep
        # Members learn from all the rows, so each costs more where trials saw only a sample.
        affordable = MEMBERS * len(self.plan.rows.train) // len(data.train)
        size = max(FEWEST_MEMBERS, affordable) if ensemble else 1
        try:
            self.run_trials()
            self.say("training the final networks")
            with stop_when(lambda: bool(finalists.kept) and self.elapsed > self.seconds):
                chosen = Ensemble(search, finalists.of(search, FINALISTS), size)
                search.objective.free_memory()
                return chosen.refit(data), f"trained on all {len(data.train):,} training rows"
        except (KeyboardInterrupt, Stopped) as stop:
            checkpoint()  # a stop that the caller asked for is not ours to swallow
            if not search.finalists(1):
                raise
            if isinstance(stop, KeyboardInterrupt):
                search.stop_reason = INTERRUPTED
            source = "kept from validation for want of time, so fitted on part of the training rows"
            return Ensemble(search, finalists.of(search, 1), size).as_validated(), source

    def run_trials(self) -> None:
        run = partial(self.search.run, workers=self.workers, progress=False, callback=self.say_best)
        if self.seconds < math.inf:
            run(1)
            run(self.budget, seconds=max(0, SEARCH_SHARE * self.seconds - self.elapsed))
        elif self.budget:
            run(self.budget)
        else:
            for total in range(FEWEST_TRIALS, MOST_TRIALS + 1, self.search.strategy.brood_size):
                run(total)
                if self.share_of_plan(total) >= 1:
                    break

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def share_of_plan(self, trials: int) -> float:
        """How far the first trials take a search that has neither a budget nor seconds."""
        work = sum(self.plan.cost(trial.params) for trial in self.search.history[:trials])
        return min(trials / FEWEST_TRIALS, max(trials / MOST_TRIALS, work / self.plan.work))

    def say(self, stage: str) -> None:
        """Without a budget, the bar shows the share of the allowed time or of the planned work."""
        done = len(self.search.history)
        if not self.budget:
            timed = self.seconds < math.inf
            share = self.elapsed / max(self.seconds, 1e-9) if timed else self.share_of_plan(done)
            done = int(100 * min(share, 1))
        self.report(done, stage)

    def say_best(self, _: object) -> None:
        self.say(f"best {self.search.traits.label} {self.search.lowest_error:.4g}")


def _account(search: Search, plan: Plan, model: Model, source: str) -> str:
    count, rows = len(model.networks), counted(len(plan.rows.train), "training row")
    scheme = f"{plan.folds}-fold cross-validation" if plan.folds > 1 else "a held-out fifth"
    kind = f"the average of {count} networks" if count > 1 else "one network"
    judging = f"Trials were judged by {scheme} of {rows}."
    return f"{search.status} {judging} The model is {kind}, {source}."
