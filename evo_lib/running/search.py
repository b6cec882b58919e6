"""The search: one strategy on one objective with one seed."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from evo_lib import checks
from evo_lib.evolution.space import Params, Space, as_space
from evo_lib.evolution.strategy import Strategy
from evo_lib.evolution.trial import Child, Trial, as_metrics
from evo_lib.files import PathLike
from evo_lib.progress import progress_bar
from evo_lib.running import early_stopping, retest, sameness, starts
from evo_lib.running.broods import Broods
from evo_lib.running.evaluation import (
    Catch,
    Context,
    Evaluation,
    Job,
    Outcome,
    as_catch,
    lost,
    own_copy,
)
from evo_lib.running.history import History
from evo_lib.running.journal import Journal
from evo_lib.running.ledger import Ledger
from evo_lib.running.limits import Limits
from evo_lib.running.objective import Objective, fingerprint_of, with_error
from evo_lib.running.resuming import resume
from evo_lib.running.workers import Workers

if TYPE_CHECKING:
    import pandas as pd


class Search(Ledger):
    """Minimise `objective(params)` over a space: `Search(space, objective).run(budget=50).best`.

    The objective returns an error, or a dict of metrics that holds "error". Without an objective,
    drive the search with `ask` and `tell`. The strategy is `Guided()` unless you name another.

    journal: a file that gets each trial as it finishes. If it exists, the search goes on from it.
    start: params to try first, or an earlier search or its journal, whose results are carried over.
    check_objective: refuse recorded results of another objective. This evaluates one trial again.
    stop_early: end hopeless trials. The objective must yield its error after each epoch.
    curves: let a built-in objective record learning curves. One that yields always does.
    """

    def __init__(
        self,
        space: Space | Mapping[str, Any],
        objective: Objective | None = None,
        strategy: Strategy | None = None,
        seed: int = 0,
        *,
        journal: PathLike | None = None,
        start: Iterable[Params] | History | PathLike | None = None,
        check_objective: bool = True,
        stop_early: bool = False,
        curves: bool = False,
    ) -> None:
        space = as_space(space)
        checks.instance("objective", objective, (Callable, type(None)), "a function of params")
        if strategy is None:
            from evo_lib.strategies.guided import Guided  # loads SciPy, which others do not need

            strategy = Guided()
        checks.instance("strategy", strategy, Strategy, "a strategy such as evo.SteadyState()")
        self._checks_objective = checks.flag("check_objective", check_objective)
        file = None if journal is None else Journal(journal)
        super().__init__(space, strategy, checks.whole("seed", seed), objective, file)
        self.identity = sameness.identify(objective)
        self.stop_early = checks.flag("stop_early", stop_early)
        self.evaluation = self._evaluation(checks.flag("curves", curves) or stop_early)

        given, earlier = starts.starting_points(self.space, [] if start is None else start)
        carried = {genome: trial for genome, trial in given.items() if trial}
        self._given = [Child(one, origin="carried" if one in carried else "given") for one in given]
        check = self.evaluation if check_objective else None
        if earlier and check:
            trials = list(carried.values())
            sameness.refuse_other(
                objective, earlier.identity, trials, "start", starts.AFRESH, check
            )
        with self._writing():
            if file:
                resume(self, file, {"start": list(given), "stop_early": stop_early}, check)
                self._wind_clock()
            with self._evolving() as broods:
                if earlier and carried and self.generation == 0:
                    self._carry_over(broods, carried, earlier.retests)

    def ask(self) -> list[Trial]:
        """The open trials, which need a result; empty once the search can go no further.

        They are one generation's. With `lag`, later generations open before it is finished.
        """
        with self._evolving() as broods:
            self._open_generations(broods)
            trials = list(broods.waiting.values())
        return [replace(trial, params=own_copy(trial.params)) for trial in trials]

    def tell(self, trial: Trial, result: Any, seconds: float = 0.0) -> None:
        """Give a trial from `ask` its error or dict of metrics, in any order. NaN is a failure.

        If the search's objective comes from `maximize`, give the score.
        """
        checks.instance("trial", trial, Trial, "a trial from ask()")
        if self.traits.maximized:
            result = with_error(result)
        outcome = Outcome(as_metrics(result), checks.number("seconds", seconds, 0))
        with self._evolving() as broods:
            if trial.generation >= broods.generation:  # asked for before a restart or an exception
                self._open_generations(broods)
            asked = broods.waiting.get(trial.number)
            is_ours = asked is not None and asked.genome == trial.genome
            if asked and is_ours:
                self._finish(broods, asked, outcome)
                trial.take_result(asked)
        if not is_ours:
            raise ValueError(f"Trial {trial.number} already has a result, or is another search's.")

    def run(
        self,
        budget: int | None = None,
        *,
        generations: int | None = None,
        seconds: float | None = None,
        target: float | None = None,
        stall: int | None = None,
        workers: int | Executor = 1,
        catch: type[Exception] | Iterable[type[Exception]] = (),
        timeout: float | None = None,
        progress: bool = True,
        callback: Callable[[Trial], object] | None = None,
    ) -> "Search":
        """Evaluate trials until the first limit is reached, and return the search.

        budget, generations: totals, so `run(50)` and then `run(100)` equals `run(100)`.
        seconds: no trial starts later than this after the call.
        target, stall: stop at the end of a generation once the result is this good, or once this
            many trials have brought no improvement.
        workers: a number, an executor or a dask client. It changes the speed, never the result.
        catch: exceptions that make a trial fail, instead of ending the run. `Exception` also
            covers a trial that kills its worker process.
        timeout: a trial that takes more seconds than this fails. Trials then run in a worker.
        callback: called with each finished trial.

        After an error or an interrupt the finished trials are kept, and `run` can go on.
        """
        if all(limit is None for limit in (budget, generations, seconds, target, stall)):
            raise ValueError("Say when to stop: budget, generations, seconds, target or stall.")
        limits = Limits(self, budget, generations, seconds, target, stall)
        caught = as_catch(catch)
        checks.instance("callback", callback, (Callable, type(None)), "a function of a trial")
        # Its rows may have been edited since the search was made. Code may be mended after a crash.
        if self._checks_objective and fingerprint_of(self.objective) is not None:
            way_on = "Create a new Search."
            sameness.refuse_other(self.objective, self.identity, [], "This search", way_on)
        self.stop_reason = ""
        self._wind_clock()
        with (
            Workers(self._needed_evaluation(), workers, timeout, lost) as pool,
            self._evolving() as broods,
            progress_bar(limits.most_trials, "trial", progress) as report,
        ):
            self._warn_if_idle(pool.count)
            unstarted = deque(broods.waiting.values())
            next_trial = partial(self._next_trial, broods, limits, unstarted)
            for trial, outcome in pool.feed(next_trial, partial(self._job, broods, caught)):
                self._finish(broods, trial, outcome)
                best = self.traits.shown(self.lowest_error)
                report(len(self.history), f"best {self.traits.result} {best:.4g}")
                if callback:
                    callback(trial)
        self.stop_reason = limits.reason
        return self

    def retest(
        self,
        finalists: int = 5,
        repeats: int = 5,
        *,
        workers: int | Executor = 1,
        progress: bool = True,
    ) -> "pd.DataFrame":
        """Evaluate the best trials again with other luck, and return them by their mean error.

        The errors that made them finalists are left out of the means. `best` is then the finalist
        with the lowest mean, until a later trial beats the history's record. The history is
        unchanged. `repeats` is a total for each finalist, so calling again evaluates nothing twice.
        """
        self._needed_evaluation()
        chosen = self.finalists(checks.whole("finalists", finalists, 1))
        if not chosen:
            raise ValueError(f"There are no finalists to retest. {self.status}")
        if self.strategy.continues:
            raise ValueError("A trial that trained on from its parent cannot be retested alone.")
        owed = [
            (trial, repeat)
            for repeat in range(checks.whole("repeats", repeats, 1, 100_000))
            for trial in chosen
            if repeat not in self.retests.get(trial.number, {})
        ]
        with (
            self._writing(),
            Workers(retest.Retest(self.objective), workers) as pool,
            progress_bar(len(owed), "retest", progress) as report,
        ):
            for done, ((trial, repeat), error) in enumerate(pool.map(owed), 1):
                self._keep_retest(trial.number, repeat, error)
                report(done)
        return retest.table(self, chosen)

    @staticmethod
    def open(journal: PathLike) -> History:
        """Read a journal, to look at or plot without its objective. The file is not changed.

        To go on with the search, create it again with the same arguments and `journal=`.
        """
        return Journal(journal).read()

    def _evaluation(self, curves: bool) -> Any:
        if self.objective is None:
            return None
        evaluation = Evaluation(self.objective, curves, self.strategy.continues)
        if self.strategy.continues and not evaluation.takes_trial:
            raise TypeError(
                f"{type(self.strategy).__name__} needs an objective(params, trial) that goes on "
                "from trial.parent_folder and saves to trial.folder."
            )
        self._gives_folders = evaluation.takes_trial
        return evaluation

    def _needed_evaluation(self) -> Any:
        if self.evaluation is None:
            raise ValueError("This search has no objective. Give it one, or use ask and tell.")
        return self.evaluation

    def _job(self, broods: Broods, catch: Catch, trial: Trial) -> Job:
        context = rule = None
        if self._gives_folders:
            trial.folder = self.folders.of(trial.number)
            goes_on = self.strategy.continues and trial.parents
            parent = self.trial(trial.parents[0]).folder if goes_on else None
            context = Context(trial.number, trial.generation, trial.seed, trial.folder, parent)
        if self.stop_early:
            _, known = broods.known(trial.generation)
            rule = early_stopping.rule_from(broods, known)
        return Job(trial.params, context, rule, catch)

    def _warn_if_idle(self, workers: int) -> None:
        at_once = self.strategy.brood_size + self.strategy.lag
        if at_once < workers:
            warnings.warn(
                f"{workers - at_once} of {workers} workers will sit idle after the starting "
                f"population, because the strategy has {at_once} open at a time. "
                f"Give it lag={2 * workers} or children={workers}.",
                stacklevel=3,
            )
