"""Evolutionary search behind scikit-learn's interface."""

import math
import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils._param_validation import Interval

from evo_lib.evolution.space import Params, Space
from evo_lib.evolution.strategy import Strategy
from evo_lib.running.search import Search

QUANTILES = (np.arange(200) + 0.5) / 200
Fit = dict[str, Any]  # scikit-learn's record of one candidate on one fold


class EvolutionSearchCV(BaseSearchCV):
    """Tune a scikit-learn estimator or pipeline, as `RandomizedSearchCV` does, but by evolution.

    space: a `Space`, or a dict from parameter names to lists of values or SciPy distributions.
    budget: how many different candidates to cross-validate, all on the same folds.
    strategy: `Guided()` unless you name another. With several scorers it follows the one that
        `refit` names, or else the first.
    n_jobs: fits that run side by side: at most the folds times the strategy's `children`.

    The other arguments and the fitted attributes are those of `RandomizedSearchCV`. Besides,
    `search_` is the `Search`, ready for `evo.plots`; its error is minus the mean test score.
    """

    _parameter_constraints = BaseSearchCV._parameter_constraints | {
        "space": [Space, Mapping],
        "budget": [Interval(Integral, 1, None, closed="left")],
        "strategy": [Strategy, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        space: Space | Mapping[str, Any],
        budget: int = 50,
        *,
        strategy: Strategy | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = 0,
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.space, self.budget, self.strategy = space, budget, strategy
        self.random_state = random_state
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def _run_search(self, evaluate_candidates: Callable[..., dict[str, Any]]) -> None:
        search = Search(_listed(self.space), strategy=self.strategy, seed=_seed(self.random_state))
        folds, count = SameFolds(self._checked_cv_orig), self.n_splits_
        fits: list[Fit] = []
        results, failures = None, []
        while trials := search.ask()[: self.budget - len(search.history)]:
            try:
                results = evaluate_candidates([dict(trial.params) for trial in trials], cv=folds)
                fits += results["fits"][-len(trials) * count :]
            except ValueError as error:
                # scikit-learn gives up when a whole batch fails, but ours may be one candidate.
                if self.error_score == "raise" or "fits failed" not in str(error):
                    raise
                failures.append(error)
                failed = {"fit_error": str(error), "fit_time": 0.0, "score_time": 0.0}
                fits += [failed] * len(trials) * count
            for trial in trials:
                own = fits[trial.number * count : (trial.number + 1) * count]
                seconds = sum(fit["fit_time"] + fit["score_time"] for fit in own)
                search.tell(trial, -np.mean([self._score(fit) for fit in own]), max(seconds, 0))
            if len(search.history) == self.budget:
                break
        if results is None:
            raise failures[0]
        if failures:
            details = str(failures[0]).partition("failures:")[2]
            message = f"Some candidates failed, and score {self.error_score}. The first:{details}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        # `fit` keeps the dict that it returned last, so the full table goes into that one.
        results.clear()
        results.update(self._tabulate(search, fits))
        self.search_ = search

    def _format_results(
        self, candidates: list[Params], count: int, fits: list[Fit], _: Any
    ) -> dict:
        """`fit` calls this after every generation; making the table can wait for the last."""
        return {"fits": fits}

    def _score(self, fit: Fit) -> float:
        scores = math.nan if fit["fit_error"] else fit["test_scores"]
        if isinstance(scores, dict):
            scores = scores[self.refit if self.refit in scores else next(iter(scores))]
        return float(scores)

    def _tabulate(self, search: Search, fits: list[Fit]) -> dict[str, Any]:
        """`cv_results_`, in which failed fits get `error_score` from every scorer."""
        model = next(fit for fit in fits if not fit["fit_error"])
        blank = self.error_score
        if isinstance(model["test_scores"], dict):
            blank = dict.fromkeys(model["test_scores"], blank)
        blanks = {key: blank for key in model if key.endswith("_scores")}
        filled = [model | fit | blanks if fit["fit_error"] else fit for fit in fits]
        candidates = [dict(trial.params) for trial in search.history]
        more = {"generation": [trial.generation for trial in search.history]}
        return dict(super()._format_results(candidates, self.n_splits_, filled, more))


class SameFolds:
    """A splitter that repeats its first answer, since one that shuffles would give other folds."""

    def __init__(self, splitter: Any) -> None:
        self.splitter = splitter
        self.folds: list[Any] = []

    def split(self, *data: Any, **metadata: Any) -> list[Any]:
        self.folds = self.folds or list(self.splitter.split(*data, **metadata))
        return self.folds


def _listed(space: Space | Mapping[str, Any]) -> Space:
    """The space, with each distribution replaced by its quantiles."""
    if isinstance(space, Space):
        return space
    genes = dict(space)
    for name, values in space.items():
        if hasattr(values, "ppf"):
            genes[name] = values.ppf(QUANTILES).astype(int if hasattr(values, "pmf") else float)
    return Space(genes)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int((random_state or np.random.RandomState()).randint(2**31 - 1))
