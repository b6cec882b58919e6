"""Evolutionary search behind scikit-learn's interface."""

import math
import time
import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object, process_routing

from evo_lib import checks
from evo_lib.evolution.space import Params, Space
from evo_lib.evolution.strategy import Strategy
from evo_lib.genes.conditions import When
from evo_lib.running.search import Search
from evo_lib.tuning.cv_results import Row, rows_of, scorer_names, tabulate

CHOICE = "which dict"  # the gene that picks one of several alternatives


class EvolutionSearchCV(GridSearchCV):
    """Tune a scikit-learn estimator or pipeline, as `RandomizedSearchCV` does, but by evolution.

    space: a `Space`, a dict from parameter names to lists, ranges or SciPy distributions, or a list
        of such dicts, which are alternatives.
    budget: how many different candidates to cross-validate, all on the same folds.
    strategy: `Guided()` unless you name another. With several scorers it follows the one that
        `refit` names, or else the first.
    n_jobs: fits that run side by side: at most the folds times the strategy's `children`.

    The other arguments and the fitted attributes are those of `RandomizedSearchCV`. Besides,
    `search_` is the `Search`, ready for `evo.plots`. It and `cv_results_` outlast an interrupt.
    """

    def __init__(
        self,
        estimator: Any,
        space: Space | Mapping[str, Any] | Sequence[Mapping[str, Any]],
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
        self.estimator, self.space, self.budget, self.strategy = estimator, space, budget, strategy
        self.scoring, self.refit, self.cv, self.error_score = scoring, refit, cv, error_score
        self.n_jobs, self.pre_dispatch, self.verbose = n_jobs, pre_dispatch, verbose
        self.random_state, self.return_train_score = random_state, return_train_score

    def fit(self, X: Any, y: Any = None, **params: Any) -> "EvolutionSearchCV":
        """Search, and then fit the best candidate to all the rows if `refit` says so."""
        checks.whole("budget", self.budget, 1)
        space, parameters = _space(self.space)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # or an interrupt would leave an earlier fit's winner behind
        search = Search(space, MeanScore(), self.strategy, _seed(self.random_state))
        self.search_, self.multimetric_ = search, False
        folds = SameFolds(check_cv(self.cv, y, classifier=is_classifier(self.estimator)))
        rows: list[Row] = []
        try:
            while len(rows) < self.budget and (trials := search.ask()):
                # No more at once than there are jobs, so that an interrupt loses little.
                trials = trials[: min(effective_n_jobs(self.n_jobs), self.budget - len(rows))]
                candidates = [_candidate(trial.params, parameters) for trial in trials]
                results = self._cross_validate(candidates, folds, X, y, params)
                for trial, row in zip(trials, results, strict=True):
                    rows.append(row | {"generation": trial.generation})
                    seconds = row.get("mean_fit_time", 0) + row.get("mean_score_time", 0)
                    score = row.get(f"mean_test_{self._goal(row)}", math.nan)
                    metrics = {"score": score, "error": -score}
                    search.tell(trial, metrics, max(0, seconds * len(folds.folds)))
        finally:
            if any("failure" not in row for row in rows):
                self.cv_results_ = tabulate(rows, self.n_splits_, self.error_score)
        if failures := [row["failure"] for row in rows if "failure" in row]:
            if len(failures) == len(rows):
                raise failures[0]
            details = str(failures[0]).partition("failures:")[2]
            message = f"Some candidates failed, and score {self.error_score}. The first:{details}"
            warnings.warn(message, FitFailedWarning, stacklevel=2)
        if self.refit or not self.multimetric_:
            self._choose_best()
        if self.refit:
            self._fit_best(X, y, params)
        return self

    def _cross_validate(
        self, candidates: list[Params], folds: "SameFolds", X: Any, y: Any, params: Params
    ) -> list[Row]:
        """A grid search over just these candidates, so scikit-learn does everything in its way."""
        grid = GridSearchCV(
            self.estimator,
            [{name: [value] for name, value in candidate.items()} for candidate in candidates],
            scoring=self.scoring,
            n_jobs=self.n_jobs,
            refit=False,
            cv=folds,
            verbose=self.verbose,
            pre_dispatch=self.pre_dispatch,
            error_score=math.nan if isinstance(self.error_score, Real) else self.error_score,
            return_train_score=self.return_train_score,
        )
        try:
            grid.fit(X, y, **params)
        except ValueError as error:
            # scikit-learn gives up when all its fits fail, but ours may be of one candidate.
            if self.error_score == "raise" or "fits failed" not in str(error):
                raise
            return [{"params": candidate, "failure": error} for candidate in candidates]
        self.scorer_, self.n_splits_ = grid.scorer_, grid.n_splits_
        self.multimetric_ |= grid.multimetric_
        if grid.multimetric_ and self.refit and not callable(self.refit):
            checks.choice("With several scorers, refit", self.refit, scorer_names(grid.cv_results_))
        return rows_of(grid.cv_results_)

    def _goal(self, results: Row) -> str:
        """The name of the scorer that the search follows."""
        names = scorer_names(results) or ["score"]
        return self.refit if self.refit in names else names[0]

    def _choose_best(self) -> None:
        results = self.cv_results_
        if callable(self.refit):
            last = len(results["params"]) - 1
            self.best_index_ = checks.whole("The index from refit", self.refit(results), 0, last)
        else:
            self.best_index_ = results[f"rank_test_{self._goal(results)}"].argmin()
            self.best_score_ = results[f"mean_test_{self._goal(results)}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]

    def _fit_best(self, X: Any, y: Any, params: Params) -> None:
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params).estimator.fit
        else:
            params = {name: value for name, value in params.items() if name != "groups"}
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        started = time.perf_counter()
        best.fit(*([X] if y is None else [X, y]), **params)
        self.best_estimator_, self.refit_time_ = best, time.perf_counter() - started
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_


class MeanScore:
    """Names the score in `search_`, which holds none of the rows."""

    label, maximized = "mean test score", True

    def __call__(self, params: Params) -> float:
        raise ValueError("This search has no rows to score on. Call fit with a larger budget.")


class SameFolds:
    """A splitter that repeats its first answer, since one that shuffles would give other folds."""

    def __init__(self, splitter: Any) -> None:
        self.splitter, self.get_n_splits = splitter, splitter.get_n_splits
        self.folds: list[Any] = []

    def split(self, *data: Any, **metadata: Any) -> list[Any]:
        self.folds = self.folds or list(self.splitter.split(*data, **metadata))
        return self.folds

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self.splitter)


def _space(space: Any) -> tuple[Space, dict[str, str]]:
    """The space, and the estimator's parameter that each of its genes sets."""
    if isinstance(space, Space):
        return space, {name: name for name in space}
    grids = space if isinstance(space, list | tuple) and space else [space]
    genes: dict[str, Any] = {CHOICE: range(len(grids))} if len(grids) > 1 else {}
    parameters = {}
    for at, grid in enumerate(grids):
        checks.instance("space", grid, Mapping, "a Space, a dict, or a list of dicts")
        for name, values in grid.items():
            # To scikit-learn a tuple is a list, even if it holds two numbers.
            values = list(values) if isinstance(values, tuple) else values
            gene = f"{name} ({at})" if name in genes else name
            genes[gene] = When(values, **{CHOICE: at}) if len(grids) > 1 else values
            parameters[gene] = name
    return Space(genes), parameters


def _candidate(params: Params, parameters: dict[str, str]) -> Params:
    return {parameters[gene]: value for gene, value in params.items() if gene in parameters}


def _seed(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random.RandomState()).randint(2**31 - 1))
    return checks.whole("random_state, unless it is None or a RandomState,", random_state)
