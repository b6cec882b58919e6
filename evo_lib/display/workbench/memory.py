"""What is kept of a problem's trials, so that moving a slider need not repeat them."""

import math
import shutil
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from evo_lib.display.plots.networks import model_behind
from evo_lib.display.workbench.earlier import Earlier
from evo_lib.display.workbench.problems import Problem
from evo_lib.evolution.space import Params
from evo_lib.evolution.trial import Trial
from evo_lib.genes.choices import identify
from evo_lib.running import sameness
from evo_lib.running.evaluation import Evaluation, Job, Outcome
from evo_lib.running.search import Search
from evo_lib.stopping import checkpoint
from evo_lib.training.model import Model
from evo_lib.training.objectives import NetworkObjective

MOST_RESULTS, MOST_SEARCHES, MOST_PICTURES = 20_000, 500, 2000
MOST_MODELS, MOST_WEIGHTS = 2000, 25_000_000


class Recent(OrderedDict[Hashable, Any]):
    """The most recently used results, up to a limit."""

    def __init__(self, limit: int) -> None:
        self.limit = limit

    def recall(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        value = self.pop(key, None)
        if value is None:
            value = compute()
        self[key] = value
        while len(self) > self.limit:
            self.popitem(last=False)
        return value


def key_of(params: Params, folder: Any = None) -> Hashable:
    """A trial with a folder may have trained on from another, so its params do not say all."""
    return *params, *map(identify, params.values()), folder


class Memory:
    def __init__(self, problem: Problem, reuse: bool) -> None:
        self._problem, self._reuse = problem, reuse
        self._turn = threading.Lock()  # a user's objective may not bear two calls at once
        is_built_in = type(problem.objective).__call__ is NetworkObjective.__call__
        self._training = Evaluation(self._train) if is_built_in else None
        self._forget()

    def _forget(self) -> None:
        self._identity = sameness.identify(self._problem.objective)
        self._trials: list[Trial] = []  # some that the results include
        self._results = Recent(MOST_RESULTS if self._reuse else 0)
        self.searches = Recent(MOST_SEARCHES if self._reuse else 0)
        self._models, self.drawn = Recent(MOST_MODELS), Recent(MOST_PICTURES)
        self.earlier = Earlier()

    def check(self) -> None:
        """Another cell may have changed the objective. If so, forget everything."""
        with self._turn:
            try:
                sameness.refuse_other(self._problem.objective, self._identity, self._trials)
            except ValueError:
                self._forget()

    @contextmanager
    def lent_to(self, search: Search) -> Iterator[None]:
        """Inside this block, the search evaluates only what is not known yet."""
        own = search.evaluation
        search.evaluation = partial(self._evaluate, search, own)
        try:
            yield
        finally:
            search.evaluation = own
            if self._reuse and search.lowest_error < math.inf and not own.takes_trial:
                self._trials = search.history

    def _evaluate(self, search: Search, evaluation: Evaluation, job: Job) -> Outcome:
        with self._turn:
            checkpoint()
            if job.context:  # its seed and its folder count too, so its result is not kept
                # Each move of a slider drops a search, whose files would fill the disk.
                weakref.finalize(search, shutil.rmtree, job.context.folder, ignore_errors=True)
                return evaluation(job)
            evaluate = partial(self._training or evaluation, job)
            return self._results.recall(key_of(job.params), evaluate)

    def _train(self, params: Params) -> Any:
        """What a call of the objective does, but the networks are kept for the gallery."""
        trained = self._problem.objective.fold_models(params)
        model = self._models.recall(key_of(params), partial(Model.average, trained.models))
        self._models.limit = min(MOST_MODELS, 2 + MOST_WEIGHTS // model.weights)
        return trained.metrics

    def model(self, trial: Trial) -> Any:
        """The average of the networks that gave the trial its error."""
        if trial.failed:  # `_train` has kept its networks, which diverged
            return None
        fetch = partial(model_behind, self._problem.objective, trial)
        return self._models.recall(key_of(trial.params, trial.folder), fetch)

    def about(self, trial: Trial, what: Hashable, compute: Callable[[], Any]) -> Any:
        """Something that was worked out from a trial's networks, such as a picture."""
        return self.drawn.recall((what, key_of(trial.params, trial.folder)), compute)

    def test_scores(self, search: Search) -> Any:
        """The winner's scores on the test rows, if there is a winner and there are such rows."""
        data = self._problem.data
        if data is None or data.test.empty or search.lowest_error == math.inf:
            return None
        return self.about(search.best, "scores", lambda: self.model(search.best).scores(data.test))
