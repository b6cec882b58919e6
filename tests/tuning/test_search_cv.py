import itertools
import pickle

import numpy as np
import pytest
import sklearn
from scipy.stats import loguniform, randint, rv_discrete
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import estimator_checks

import evo_lib as evo

X, Y = load_iris(return_X_y=True)
RANDOM = evo.RandomSearch()


class Probe(BaseEstimator):
    """Scores best at a=3, fails if a is negative, and gives away which rows it was scored on."""

    def __init__(self, a=0):
        self.a = a

    def fit(self, X, y):
        if self.a < 0:
            raise ValueError("a is negative")
        return self

    def score(self, X, y):
        return X[:, 0].sum() - abs(self.a - 3)


def both_ways(estimator, X, y):
    return {"up": estimator.a, "down": -estimator.a}


def fitted(space, budget=50, **options):
    return evo.EvolutionSearchCV(Probe(), {"a": space}, budget, **{"cv": 2} | options).fit(X, Y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "space"),
    [(Ridge(), {"alpha": [0.1, 1.0]}), (LogisticRegression(), {"C": [0.1, 1.0]})],
)
def test_it_passes_the_estimator_checks_that_randomized_search_passes(estimator, space):
    options = {"cv": 2, "error_score": "raise", "random_state": 0}
    outcomes = estimator_checks.check_estimator(
        evo.EvolutionSearchCV(estimator, space, **options), on_fail=None
    )
    failed = {outcome["check_name"] for outcome in outcomes if outcome["status"] == "failed"}
    assert len(outcomes) > 40
    peer = RandomizedSearchCV(estimator, space, **options)
    for outcome in outcomes:
        if outcome["check_name"] in failed:
            check = getattr(estimator_checks, outcome["check_name"])
            with pytest.raises(AssertionError):
                check("RandomizedSearchCV", clone(peer))


@pytest.mark.filterwarnings("ignore:One or more of the t")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"error_score": -7, "return_train_score": True},
        {"scoring": both_ways, "refit": "up", "return_train_score": True},
    ],
)
def test_a_whole_space_with_failures_gives_what_grid_search_gives(options):
    values = [-3, -2, -1, 0, 1, 2, 3]
    with pytest.warns(FitFailedWarning, match="a is negative"):
        ours = fitted(values, strategy=evo.HillClimb(), **options)
        grid = GridSearchCV(Probe(), {"a": values}, cv=2, **options).fit(X, Y)
    order = np.argsort(ours.cv_results_["param_a"])
    assert set(ours.cv_results_) == {"generation", *grid.cv_results_}
    for column, expected in grid.cv_results_.items():
        if "time" not in column:
            np.testing.assert_array_equal(np.asarray(ours.cv_results_[column])[order], expected)
    assert (ours.best_params_, ours.best_score_) == (grid.best_params_, grid.best_score_)
    assert sum(trial.failed for trial in ours.search_.history) == 3


def test_failures_surface_when_nothing_fits_or_when_asked():
    with pytest.raises(ValueError, match=r"(?s)fits failed.*a is negative"):
        fitted(range(-20, 0), 12)
    with pytest.raises(ValueError, match=r"^a is negative"):
        fitted([-1, 1], error_score="raise")


def test_every_candidate_gets_the_same_folds_from_a_shuffling_splitter():
    results = fitted(range(40), 14, cv=KFold(3, shuffle=True)).cv_results_
    rows = results["split0_test_score"] + abs(results["param_a"] - 3)
    assert np.ptp(rows) < 1e-9
    assert len(set(results["param_a"])) == len(rows) == 14
    assert results["generation"].max() > 1


@pytest.mark.parametrize(("refit", "goal"), [("up", 29), ("down", 0), (False, 29)])
def test_with_several_scorers_it_follows_refit_or_else_the_first(refit, goal):
    scoring = {"up": lambda model, X, y: model.a, "down": lambda model, X, y: -model.a}
    assert fitted(range(30), 12, scoring=scoring, refit=refit).search_.best.params == {"a": goal}


def test_random_state_alone_decides_the_candidates():
    def tried(**options):
        return list(fitted(range(1000), 10, **options).cv_results_["param_a"])

    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert tried() == tried(n_jobs=2) != tried(random_state=1)
    assert tried(random_state=None) != tried(random_state=None)
    assert tried(random_state=np.random.RandomState(1)) == tried(
        random_state=np.random.RandomState(1)
    )
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_pipelines_with_estimators_as_values_and_groups():
    models = [KNeighborsClassifier(), DecisionTreeClassifier(random_state=0)]
    space = {"scale": [StandardScaler(), "passthrough"], "model": models}
    pipeline = Pipeline([("scale", "passthrough"), ("model", LogisticRegression())])
    search = clone(evo.EvolutionSearchCV(pipeline, space, cv=GroupKFold(3)))
    search = pickle.loads(pickle.dumps(search.fit(X, Y, groups=np.arange(150) % 5)))
    assert len(search.cv_results_["params"]) == 4
    assert search.score(X, Y) > 0.9
    assert not any(hasattr(model, "classes_") for model in search.space["model"])


def test_distributions_become_genes():
    space = {"ccp_alpha": loguniform(1e-4, 1e-1), "max_depth": randint(1, 6)}
    results = evo.EvolutionSearchCV(DecisionTreeClassifier(), space, 40, cv=2, strategy=RANDOM)
    results = results.fit(X, Y).cv_results_
    assert set(results["param_max_depth"]) == {1, 2, 3, 4, 5}
    assert 1e-3 < np.median(results["param_ccp_alpha"].data) < 1e-2
    discrete = rv_discrete(values=([0.01, 0.1, 0.3], [0.3, 0.3, 0.4]))
    assert sorted(fitted(discrete).cv_results_["param_a"]) == [0.01, 0.1, 0.3]


def test_a_list_of_dicts_gives_what_grid_search_gives():
    grids = [{"kernel": ["linear"], "C": (1, 10)}, {"C": [0.1, 5], "gamma": [0.1, "auto"]}, {}]
    ours = evo.EvolutionSearchCV(SVC(), grids, cv=2).fit(X, Y).cv_results_
    theirs = GridSearchCV(SVC(), grids, cv=2).fit(X, Y).cv_results_
    order = [ours["params"].index(params) for params in theirs["params"]]
    assert len(ours["params"]) == 7
    for column in "param_C", "param_gamma", "param_kernel", "mean_test_score", "rank_test_score":
        assert ours[column][order].tolist() == theirs[column].tolist()
        assert ours[column].dtype == theirs[column].dtype


def test_a_space_with_a_range_a_condition_and_a_constraint():
    gamma = evo.When(evo.Range(1e-3, 1, log=True), kernel="rbf")
    space = evo.Space(kernel=["linear", "rbf"], C=evo.Range(0.1, 10), gamma=gamma)
    search = evo.EvolutionSearchCV(SVC(), space.where(lambda params: params["C"] > 5), 14, cv=2)
    for params in search.fit(X, Y).cv_results_["params"]:
        assert params["C"] > 5 and ("gamma" in params) == (params["kernel"] == "rbf")
    assert search.search_.best.score == search.best_score_


def test_an_interrupt_keeps_the_finished_candidates_and_no_earlier_winner():
    calls = itertools.count(1)

    def scorer(model, X, y):
        if next(calls) == 60 + 7:  # in the second fit, after three candidates
            raise KeyboardInterrupt
        return model.a

    search = fitted(range(100), 30, scoring=scorer)
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, Y)
    assert len(search.search_.history) == len(search.cv_results_["params"]) == 3
    assert not hasattr(search, "best_estimator_")


@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_groups_go_where_grid_search_sends_them(routing):
    metadata = {"groups": np.arange(150) % 5, "sample_weight": 1.0 + np.arange(150) % 7}
    with sklearn.config_context(enable_metadata_routing=routing):
        model, options = Ridge(), {"cv": GroupKFold(3), "refit": lambda results: 0}
        if routing:
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        ours, theirs = (
            kind(model, {"alpha": [30]}, **options).fit(X, Y, **metadata)
            for kind in (evo.EvolutionSearchCV, GridSearchCV)
        )
    assert ours.cv_results_["mean_test_score"] == theirs.cv_results_["mean_test_score"]
    assert (ours.predict(X) == theirs.predict(X)).all()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"space": [[1]]}, "space"),
        ({"scoring": both_ways}, "refit"),
        ({"space": {}}, "at least one gene"),
        ({"space": {"a": 3}}, "'a'"),
        ({"space": {"b": [3]}}, "Invalid parameter 'b'"),
        ({"budget": 0}, "budget"),
        ({"budget": 2.5}, "budget"),
        ({"strategy": "guided"}, "strategy"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_arguments_are_named(options, named):
    with pytest.raises((TypeError, ValueError), match=named):
        evo.EvolutionSearchCV(Probe(), **{"space": {"a": [1]}} | options).fit(X, Y)
