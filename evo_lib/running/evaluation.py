"""One call of the objective: what it is given, and what comes back."""

import math
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from evo_lib import checks
from evo_lib.evolution.space import Params
from evo_lib.evolution.trial import Trial, as_metrics
from evo_lib.running.objective import Objective, Traits
from evo_lib.running.workers import TookTooLong
from evo_lib.stopping import checkpoint

Catch = tuple[type[BaseException], ...]
Rule = Callable[[Sequence[float]], float | None]  # a curve so far -> a forecast, if it should stop


@dataclass(frozen=True)
class Context:
    """The `trial` argument of an objective."""

    number: int
    generation: int
    seed: int  # differs between trials, and is the same whenever this trial is run again
    folder: Path  # empty, for the trial's files
    parent_folder: Path | None = None  # under population-based training, the folder to go on from


class Job(NamedTuple):
    params: Params
    context: Context | None = None
    rule: Rule | None = None
    catch: Catch = ()

    def __str__(self) -> str:
        return f"the trial with {self.params}"


class Outcome(NamedTuple):
    metrics: dict[str, Any]
    seconds: float = 0.0
    curve: tuple[float, ...] = ()
    stopped: bool = False
    message: str = ""


class Evaluation:
    """The objective as a function from a `Job` to an `Outcome`, whatever form it has.

    curves: a learning curve is needed. continues: trials train on from their parents.
    """

    def __init__(self, objective: Objective, curves: bool = False, continues: bool = False) -> None:
        traits = Traits.of(objective)
        self.function, self.takes_trial = objective, traits.takes_trial
        self.releases_gil, self.curves = traits.releases_gil, curves
        if continues and traits.go_on:
            self.function, self.takes_trial = traits.go_on, True
        elif curves and traits.by_epoch:
            self.function, self.takes_trial = traits.by_epoch, False

    def __call__(self, job: Job) -> Outcome:
        started, curve = time.perf_counter(), list[float]()
        try:
            result = self._start(job)
            stopped = False
            if isinstance(result, Iterator):
                result, stopped = _follow(result, curve, job.rule)
        except job.catch as error:
            return _failure(error, time.perf_counter() - started)._replace(curve=tuple(curve))
        except Exception as error:
            error.add_note(f"The objective was called with {job.params}.")
            error.add_note(_how_to_get_past(type(error).__name__))
            raise
        # These two are mistakes in the objective and no bad luck of one trial, so none is caught.
        if self.curves and not curve:
            raise TypeError("stop_early and curves need an objective that yields after each epoch.")
        return Outcome(as_metrics(result), time.perf_counter() - started, tuple(curve), stopped)

    def again(self, trial: Trial, seed: int) -> float:
        """The error of a finished trial when it runs once more. Its own folder is left alone."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            context = Context(trial.number, trial.generation, seed, Path(folder))
            error = self(Job(trial.params, context)).metrics["error"]
        return math.inf if math.isnan(error) else error

    def _start(self, job: Job) -> Any:
        params = own_copy(job.params)
        if not self.takes_trial:
            return self.function(params)
        if job.context is None:
            raise TypeError("This objective takes a `trial`, which only a Search can give it.")
        # A trial that was cut short may have left half a file.
        shutil.rmtree(job.context.folder, ignore_errors=True)
        job.context.folder.mkdir(parents=True, exist_ok=True)
        return self.function(params, trial=job.context)


def _follow(steps: Iterator[Any], curve: list[float], rule: Rule | None) -> tuple[Any, bool]:
    """Add each step's error to the curve. Return the result, and whether the rule stopped it."""
    metrics = None
    while True:
        try:
            metrics = as_metrics(next(steps))
        except StopIteration as end:
            return metrics if end.value is None else end.value, False
        curve.append(metrics["error"])
        forecast = rule(curve) if rule else None
        if forecast is not None:
            return {**metrics, "error": float(forecast)}, True
        checkpoint()


def own_copy(params: Params) -> Params:
    """Params that users' code may change. Values such as estimators are shared, as they are."""
    return {
        name: deepcopy(value) if type(value) in (list, dict) else value
        for name, value in params.items()
    }


def _failure(error: BaseException, seconds: float) -> Outcome:
    return Outcome({"error": math.nan}, seconds, message=f"{type(error).__name__}: {error}")


def _how_to_get_past(exception: str) -> str:
    return f"If only some settings cause this, Search.run(catch={exception}) counts them as failed."


def as_catch(catch: Any) -> Catch:
    kinds = tuple(catch) if isinstance(catch, list | tuple) else (catch,)
    if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
        raise TypeError(checks.refusal("catch", "an exception class, or a tuple of them", catch))
    return kinds


def lost(job: Job, error: Exception, seconds: float) -> Outcome:
    """The outcome of a trial that took too long, or whose worker died."""
    if isinstance(error, TookTooLong) or Exception in job.catch:
        return _failure(error, seconds)
    error.add_note(_how_to_get_past("Exception"))
    raise error
