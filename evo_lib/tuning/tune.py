"""From a table to a tuned model and an honest score, in one call."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from html import escape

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
from evo_lib.training.cautions import cautions
from evo_lib.training.model import Model
from evo_lib.tuning.ensemble import FINALISTS, Ensemble, Finalists, TuningObjective
from evo_lib.tuning.plan import Plan, plan_for
from evo_lib.tuning.verdict import Verdict

FEWEST_TRIALS, MOST_TRIALS = 12, 60  # unless a budget or seconds are given
MEMBERS, FEWEST_MEMBERS = 12, 4
SEARCH_SHARE = 0.75  # of `seconds`; the rest is for the final networks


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
        return cautions(self.data, self.model)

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
    allowed = math.inf if seconds is None else checks.number("seconds", seconds, 0)
    checks.flag("ensemble", ensemble)
    plan = plan_for(data)
    # Members learn from all the rows, so each costs more where trials saw only a sample.
    affordable = MEMBERS * len(plan.rows.train) // len(data.train)
    size = max(FEWEST_MEMBERS, affordable) if ensemble else 1
    metric = metrics.metric_for(data.task, metric)
    # Accuracy moves in jumps, so it favours lucky settings. The Brier score is its smooth kin.
    guide = "brier" if metric == "accuracy" else metric
    objective, finalists = TuningObjective(plan.rows, plan.folds, guide, seed), Finalists()
    objective.on_trained = finalists.keep
    strategy = Guided(population_size=len(plan.start), children=4 if plan.folds == 1 else 2)
    enough = max(1, cores.available() // plan.folds)
    pool = Workers(objective, enough if workers is None else workers)
    workers = pool.executor or min(pool.count, strategy.brood_size)  # other cores go to the folds

    # Without a budget, the bar shows the share of the allowed time or of the planned work.
    with progress_bar(budget or 100, "trial" if budget else "%", progress) as report:
        search = Search(plan.space, objective, strategy, seed, journal=journal, start=plan.start)

        def say(stage: str) -> None:
            done = len(search.history)
            if seconds is not None:
                share = (time.monotonic() - started) / max(allowed, 1e-9)
            else:
                by_work = max(done / MOST_TRIALS, _work(search, plan, done))
                share = min(done / FEWEST_TRIALS, by_work)
            report(done if budget else int(100 * min(share, 1)), stage)

        def run(budget: int | None, seconds: float | None = None) -> None:
            def show(_: object) -> None:
                say(f"best {metrics.LABELS[guide]} {search.lowest_error:.4g}")

            search.run(budget, seconds=seconds, workers=workers, progress=False, callback=show)

        interrupted = False
        try:
            if seconds is not None:
                run(1)
                run(budget, max(0, started + SEARCH_SHARE * allowed - time.monotonic()))
            else:
                for total in [budget] if budget else _default_budgets(search, plan):
                    run(total)
            say("training the final networks")
            with stop_when(lambda: bool(finalists.kept) and time.monotonic() > started + allowed):
                finalists.recover(search, FINALISTS if ensemble else 1)
                model = Ensemble.choose(search, finalists, size).refit(data)
            source = f"trained on all {len(data.train):,} training rows"
        except (KeyboardInterrupt, Stopped) as stop:
            checkpoint()  # a stop that the caller asked for is not ours to swallow
            finalists.recover(search, 1)
            if not finalists.of(search):
                raise
            if interrupted := isinstance(stop, KeyboardInterrupt):
                search.stop_reason = "it was interrupted"
            model = Ensemble.choose(search, finalists, size).as_validated()
            source = "kept from validation for want of time, so fitted on part of the training rows"
        # A fresh objective, so that the result holds neither these networks nor the encoded folds.
        search.objective = TuningObjective(plan.rows, plan.folds, guide, seed)
        result = Tuned(data, metric, model, search, _account(search, plan, model, source))
        if not interrupted:  # otherwise the simpler models wait until the scores are asked for
            say("scoring simpler models")
            with suppress(KeyboardInterrupt):
                _ = result.verdict
    return result


def _default_budgets(search: Search, plan: Plan) -> Iterator[int]:
    """Rising totals of trials, a generation at a time, until the plan's work is done."""
    for total in range(FEWEST_TRIALS, MOST_TRIALS + 1, search.strategy.brood_size):
        yield total
        if _work(search, plan, total) >= 1:
            return


def _work(search: Search, plan: Plan, trials: int) -> float:
    """The share of the plan's work that the first trials have done."""
    return sum(plan.cost(trial.params) for trial in search.history[:trials]) / plan.work


def _account(search: Search, plan: Plan, model: Model, source: str) -> str:
    count, rows = len(model.networks), counted(len(plan.rows.train), "training row")
    scheme = f"{plan.folds}-fold cross-validation" if plan.folds > 1 else "a held-out fifth"
    kind = f"the average of {count} networks" if count > 1 else "one network"
    judging = f"Trials were judged by {scheme} of {rows}."
    return f"{search.status} {judging} The model is {kind}, {source}."
