import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController

import evo_lib as evo
from evo_lib import cores, progress, stopping
from evo_lib.strategies.surrogate import one_thread
from evo_lib.training.base_objective import FoldModels
from evo_lib.training.folds import Fold
from evo_lib.tuning import plan, verdict
from evo_lib.tuning import tune as tuning
from evo_lib.tuning.ensemble import Ensemble, TuningObjective

RULES = {
    "curved": lambda x, noise: np.where(x[0] * x[1] > 0, "yes", "no"),
    "random": lambda x, noise: np.where(noise > 0, "yes", "no"),
    "rare": lambda x, noise: np.where(x[0] + 2 * noise > 3, "yes", "no"),
    "three": lambda x, noise: np.digitize(x[0] + noise / 3, [0, 1.2]),
    "straight": lambda x, noise: 1000 + 50 * x[0] + 20 * noise,
}


def frame(rule, rows=200, columns=3):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(columns, rows))
    return pd.DataFrame(x.T).add_prefix("x").assign(y=RULES[rule](x, rng.normal(size=rows)))


def table(rule, rows=200, columns=3, **options):
    return evo.load(frame(rule, rows, columns), "y", **options)


def outputs(result, rows):
    return result.model.predict_proba(rows).to_numpy().tolist()


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    monkeypatch.setattr(plan, "USUAL_WORK", 1e9)


@pytest.fixture
def calls(monkeypatch):
    """The params of each trial. Set `calls.stop_at` to press Ctrl-C during that call."""

    class Calls(list):
        stop_at = None

    made, call = Calls(), TuningObjective.__call__

    def counted(self, params):
        if len(made) == made.stop_at:
            made.stop_at = None
            raise KeyboardInterrupt
        made.append(params)
        return call(self, params)

    monkeypatch.setattr(TuningObjective, "__call__", counted)
    return made


def test_the_default_learns_what_a_linear_model_cannot(capsys, tmp_path):
    data = table("curved", 400)
    result = evo.tune(data, progress=False)
    score = result.scores["score"]
    assert list(score.index[1:]) == ["constant guess", "linear model", "gradient boosting"]
    assert score["tuned model"] > 0.9 > 0.7 > score["linear model"]
    assert "linear" not in result.verdict
    saved = evo.load_model(result.model.save(tmp_path / "model.npz"))
    assert score["tuned model"] == (saved.predict(data.test) == data.test["y"]).mean()
    assert result.scores.eval("low < score <= high").all()
    assert isinstance(result.search.strategy, evo.Guided)
    assert result.search.history[-1].generation > 0
    assert len(result.model.networks) == tuning.MEMBERS
    assert len({network.layers[0].tobytes() for network in result.model.networks}) == tuning.MEMBERS
    assert capsys.readouterr() == ("", "")


def test_random_labels_score_at_chance():
    result = evo.tune(table("random", 1000, test_share=0.5), 12)
    score, low, high = result.scores.loc["tuned model"]
    assert low < 0.5 < high and abs(score - 0.5) < 0.05
    assert "no better than a constant guess" in result.verdict


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_the_test_rows_choose_nothing(metric):
    data = table("rare")
    other = data.test.assign(x0=data.test["x0"] * 100, y=data.test["y"].to_numpy()[::-1])[:25]
    first, second = (evo.tune(one, metric=metric) for one in (data, replace(data, test=other)))
    assert first.search.history == second.search.history
    assert outputs(first, data.test) == outputs(second, data.test)
    assert first.model.class_weights == second.model.class_weights
    assert not first.scores.equals(second.scores)


def test_the_seed_changes_the_result_and_workers_do_not():
    data = table("curved")
    with ThreadPoolExecutor(2) as pool:
        results = [evo.tune(data, 12, workers=workers) for workers in (1, 8, pool)]
    assert all(outputs(one, data.test) == outputs(results[0], data.test) for one in results)
    assert outputs(evo.tune(data, 12, seed=1), data.test) != outputs(results[0], data.test)


def test_a_single_network_is_the_best_trial_on_all_rows():
    data = table("curved")
    result = evo.tune(data, 10, ensemble=False)
    expected = evo.NetworkObjective(data).fit(result.search.best.params)
    assert len(result.search.history) == 10
    assert outputs(result, data.test) == expected.predict_proba(data.test).to_numpy().tolist()


@pytest.mark.parametrize("budget", [None, 14])
def test_an_interrupt_keeps_the_best_so_far_and_a_journal_goes_on(budget, calls, tmp_path):
    data, journal = table("curved"), tmp_path / "tune.jsonl"
    calls.stop_at = 9
    stopped = evo.tune(data, budget, journal=journal, workers=1)
    assert len(stopped.search.history) == 9
    assert "interrupted" in repr(stopped)
    assert stopped.scores.at["tuned model", "score"] > 0.8
    resumed = evo.tune(data, budget, journal=journal)
    assert len(calls) == len(resumed.search.history)
    unbroken = evo.tune(data, budget)
    assert resumed.search.history == unbroken.search.history
    assert outputs(resumed, data.test) == outputs(unbroken, data.test)
    with pytest.raises(ValueError, match="training rows"):
        evo.tune(table("random"), journal=journal)


def test_an_interrupt_keeps_the_best_of_trials_that_ran_elsewhere(calls, tmp_path):
    data, journal = table("curved"), tmp_path / "tune.jsonl"
    best = evo.tune(data, 4, journal=journal).search.best
    calls.stop_at = 4
    stopped = evo.tune(data, 8, journal=journal, workers=1)
    assert best.params.items() <= vars(stopped.model.networks[0].settings).items()


def test_an_interrupt_before_any_trial_is_passed_on(calls):
    calls.stop_at = 0
    with pytest.raises(KeyboardInterrupt):
        evo.tune(table("curved"), workers=1)


@pytest.mark.parametrize(("owner", "stage"), [(Ensemble, "refit"), (verdict, "_baselines")])
def test_a_late_interrupt_loses_no_model(owner, stage, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(owner, stage, interrupt)
        result = evo.tune(table("curved"), 8, ensemble=False)
    assert len(result.model.networks) == 1
    assert result.scores.at["tuned model", "score"] > 0.8


def test_the_callers_stop_is_not_swallowed(calls):
    with stopping.stop_when(lambda: len(calls) > 2), pytest.raises(stopping.Stopped):
        evo.tune(table("curved"))


def test_seconds_limit_the_search_but_always_leave_a_model():
    result = evo.tune(table("curved"), seconds=0)
    assert len(result.search.history) == 1
    assert "time" in result.search.status and "for want of time" in result.account
    assert len(evo.tune(table("curved"), 3, seconds=1000).search.history) == 3


def test_progress_is_shown(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    evo.tune(table("curved"), 2)
    assert "/2" in capsys.readouterr().err
    evo.tune(table("curved"), seconds=0)
    assert "/100" in capsys.readouterr().err


def test_imbalance_is_named_and_other_metrics_find_the_rare_class():
    data = table("rare", 2400, test_share=0.5)
    assert "mostly reflects imbalance" in evo.tune(data, 4).verdict
    for metric, least in {"balanced_accuracy": 0.6, "f1": 0.2}.items():
        result = evo.tune(data, 4, metric=metric)
        score = getattr(reference, f"{metric}_score")
        expected = score(data.test["y"] == "yes", result.model.predict(data.test) == "yes")
        assert result.scores.at["tuned model", "score"] == pytest.approx(expected)
        assert min(expected, result.scores.at["linear model", "score"]) > least
        assert 1 - result.search.best.error > least
        assert "imbalance" not in result.verdict


@pytest.mark.parametrize("metric", ["AUC", "log loss", "F1"])
def test_metrics_for_three_classes(metric):
    result = evo.tune(table("three"), 2, metric=metric)
    tuned, constant = result.scores["score"].iloc[:2]
    assert result.search.objective.label.endswith(metric)
    assert (tuned < constant - 0.2) if metric == "log loss" else (tuned > constant + 0.2)


@pytest.mark.parametrize(("metric", "centre"), [("rmse", np.mean), ("mae", np.median)])
def test_regression_baselines_are_the_real_ones(metric, centre):
    data = table("straight")
    result, x, y = evo.tune(data, 4, metric=metric), data.features, data.train["y"]
    error = {"rmse": reference.root_mean_squared_error, "mae": reference.mean_absolute_error}[
        metric
    ]
    linear = make_pipeline(StandardScaler(), Ridge()).fit(data.train[x], y).predict(data.test[x])
    predictions = result.model.predict(data.test), np.full(len(linear), centre(y)), linear
    expected = [error(data.test["y"], one) for one in predictions]
    assert list(result.scores["score"].iloc[:3]) == pytest.approx(expected, rel=1e-4)
    assert "A linear model does" in result.verdict


AWKWARD = {
    "eight rows": lambda: table("curved", 8),
    "three groups": lambda: evo.load(frame("curved").assign(g=np.arange(200) % 3), "y", group="g"),
    "time": lambda: evo.load(frame("curved").assign(t=np.arange(200) // 50), "y", time="t"),
    "one column of two values": lambda: evo.load(
        frame("curved", columns=2).eval("x0 = x0 > 0").drop(columns="x1"), "y"
    ),
    "a lone row": lambda: evo.load(
        frame("curved", 13_000).assign(y=lambda rows: rows["y"].where(rows.index > 0, "odd")), "y"
    ),
    "a class that comes last": lambda: evo.load(
        frame("curved", 13_000).assign(
            t=np.arange(13_000), y=lambda rows: rows["y"].where(rows.t < 10_300, "new")
        ),
        "y",
        time="t",
    ),
    "one test row": lambda: evo.load(frame("curved"), "y", test=frame("curved", 9)[:1]),
    "huge values": lambda: evo.load(frame("straight") * 1e25, "y"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_tables(name):
    result = evo.tune(AWKWARD[name](), 2, progress=False)
    known = result.scores if result.test.bootstrap.is_possible else result.scores[["score"]]
    assert np.isfinite(known).all(axis=None) and len(known) == 4


def test_the_plan_suits_the_table():
    small, large = (plan.plan_for(table("curved", rows)) for rows in (200, 30_000))
    wide = plan.plan_for(table("curved", 200, 300))
    assert (small.folds, large.folds) == (5, 1)
    assert min(len(small.space["depth"]), len(small.space["weight_decay"])) > 2
    assert max(large.space["epochs"]) < max(small.space["epochs"])
    assert wide.space["bins"] == (0,) != small.space["bins"]


def test_a_huge_table_is_searched_on_a_sample_and_learnt_in_full(monkeypatch):
    monkeypatch.setattr(tuning, "plan_for", lambda data: plan.plan_for(data, effort=0.01))
    result = evo.tune(table("curved", 5000), 2)
    assert len(result.search.objective.data.train) == 2000
    assert result.model.encoders[0].columns[0].centre == pytest.approx(result.data.train.x0.mean())


@pytest.mark.parametrize(
    ("name", "values"),
    list(
        {
            "data": ["table.csv", None, pd.DataFrame()],
            "budget": [0, -1, 2.5, "10", True],
            "seconds": [-1, "5", np.nan, np.inf],
            "metric": ["acuracy", "rmse", 3, ""],
            "seed": [-1, 0.5, None],
            "ensemble": ["no", 5],
            "journal": [3, "."],
            "workers": [0, "two", 10**6],
            "progress": ["yes"],
        }.items()
    ),
)
def test_bad_arguments_are_refused_before_any_work(name, values, calls, tmp_path):
    good = {"data": table("curved"), "journal": tmp_path / "tune.jsonl"}
    for value in values:
        with pytest.raises((TypeError, ValueError, OSError), match=name):
            evo.tune(**good | {name: value})
    assert not calls and not list(tmp_path.iterdir())


def test_too_few_test_rows_support_no_claim():
    result = evo.tune(table("straight", 9), 2)
    assert result.verdict.startswith("There are too few test rows")
    assert "better" not in result.verdict
    assert result.scores[["low", "high"]].isna().all(axis=None)
    assert "nan to" not in evo.report(result).body


def test_f1_is_for_the_rare_class_and_says_so():
    data = evo.load(frame("rare").replace({"yes": "Churned", "no": "Stayed"}), "y")
    result = evo.tune(data, 2, metric="f1")
    expected = reference.f1_score(data.test.y, result.model.predict(data.test), pos_label="Churned")
    assert result.scores.score.iloc[0] == pytest.approx(expected)
    assert "F1 for the class 'Churned'" in result.verdict


def test_nothing_that_changes_a_score_is_silent():
    rows = frame("rare").assign(
        id=range(200), town=np.resize(["Oslo", "Oslo", "OSLO", "Rome"], 200)
    )
    result = evo.tune(evo.load(rows.assign(leak=rows.y + "!"), "y"), 2, metric="balanced_accuracy")
    threshold = f"from a probability of {result.model.class_weights[0]:.3g}"
    for shown in (repr(result), result._repr_html_(), evo.report(result).body):
        for words in ("'id' (an id)", "'OSLO' as 'Oslo'", "'leak' alone gives", threshold):
            assert words in unescape(shown)


def test_boosting_learns_from_every_training_row(monkeypatch):
    sizes, fit = [], HistGradientBoostingRegressor.fit

    def counted(self, inputs, targets):
        sizes.append((len(inputs), fit(self, inputs, targets).do_early_stopping_))
        return self

    monkeypatch.setattr(HistGradientBoostingRegressor, "fit", counted)
    data = table("straight", 13_000)
    verdict._baselines(data, 0)
    assert sizes == [(len(data.train), False)]


def test_the_simpler_models_let_a_search_on_another_thread_limit_blas(monkeypatch):
    blas, seen = ThreadpoolController().select(user_api="blas"), []
    fit = HistGradientBoostingRegressor.fit

    def search():
        with one_thread():
            seen.extend(library["num_threads"] for library in blas.info())

    def fit_beside_a_search(*arguments):
        assert blas.info() == before
        with ThreadPoolExecutor(1) as pool:
            pool.submit(search).result()
        return fit(*arguments)

    monkeypatch.setattr(HistGradientBoostingRegressor, "fit", fit_beside_a_search)
    monkeypatch.setattr(verdict, "WORTH_THREADS", 0)
    before = blas.info()
    cores.call_with(2, verdict._baselines, table("straight", 20), 0)
    assert seen == [1] * len(before)


def test_the_result_holds_neither_encoded_rows_nor_the_networks_of_trials():
    def alive():
        gc.collect()
        return sum(type(one) in (Fold, FoldModels) for one in gc.get_objects())

    before = alive()
    result = evo.tune(table("curved"), 3)
    assert alive() <= before
    assert len(result.search.run(4).history) == 4


def test_scores_of_a_series_are_less_sure_than_those_of_independent_rows():
    rows = frame("straight", 1000).assign(day=pd.date_range("2020", periods=1000))
    rows["y"] += 60 * np.sin(np.arange(1000) / 25)
    result = evo.tune(evo.load(rows, "y", drop="day", time="day"), 1, metric="mae")
    test = result.data.test
    blocks, single = (
        result.model.scores(one).loc["mae"] for one in (test, test.drop(columns="day"))
    )
    assert blocks.tolist() == pytest.approx(result.scores.iloc[0].tolist())
    assert blocks.high - blocks.low > 2 * (single.high - single.low)


def test_a_journal_with_the_fingerprint_of_release_one_goes_on(monkeypatch, tmp_path):
    data, journal = table("curved"), tmp_path / "tune.jsonl"
    old = evo.NetworkObjective(data, metric="brier").fingerprint | {"kind": "KeepingObjective"}
    with monkeypatch.context() as patch:
        patch.setattr(TuningObjective, "fingerprint", old)
        evo.tune(data, 2, journal=journal)
    assert evo.tune(data, 3, journal=journal).search.history == evo.tune(data, 3).search.history
