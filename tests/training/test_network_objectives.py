import math
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

import evo_lib as evo
from evo_lib import cores
from evo_lib.running.objective import Traits
from evo_lib.stopping import Stopped, stop_when
from evo_lib.training import metrics
from evo_lib.training.threads import take_turns

QUICK = {"epochs": 20, "width": 8}
SPACE = evo.Space(width=[3, 8], learning_rate=[0.003, 0.03], epochs=[5, 20], batch_size=[7, 16])


def search(objective, budget=8):
    return evo.Search(SPACE, objective, evo.RandomSearch(), seed=1).run(budget, progress=False)


def test_each_task_is_learnt(table):
    result = evo.NetworkObjective(table)({"epochs": 60})
    assert result["r2" if table.task == "regression" else "accuracy"] > 0.85
    assert result["error"] == result.get("rmse", 1 - result.get("accuracy", 0))


def test_weights_counts_weights_and_biases():
    result = evo.ClassicObjective(evo.people())({"width": 10, "epochs": 1})
    assert result["weights"] == 9 * 10 + 11 * 10 + 11


def test_every_metric_becomes_an_error_and_a_label(table):
    labels = set()
    for name in metrics.measures_for(table.task):
        objective = evo.NetworkObjective(table, folds=2, metric=name.upper().replace("_", " "))
        result = objective(QUICK)
        is_loss = name in ("log_loss", "brier", "rmse", "mae")
        assert result["error"] == (result[name] if is_loss else 1 - result[name])
        labels.add(objective.label)
    assert len(labels) == len(metrics.measures_for(table.task))


def test_out_of_fold_predictions_are_those_of_the_fold_models(table):
    objective = evo.NetworkObjective(table, folds=3)
    found = objective.fold_models(QUICK)
    assert found.metrics == objective(QUICK)
    assert sorted(found.rows) == list(range(len(table.train)))
    ask = "predict" if table.task == "regression" else "predict_proba"
    pairs = zip(found.models, table.folds(3, 0), strict=True)
    expected = pd.concat(getattr(model, ask)(table.train.iloc[held]) for model, (_, held) in pairs)
    assert np.array_equal(found.predictions, expected)


def test_a_fold_model_knows_nothing_of_its_validation_rows(tables):
    data = tables["regression"]
    learnt, held = data.folds(3, 0)[0]
    first = evo.NetworkObjective(data, folds=3).fold_models(QUICK).models[0]
    assert first.encoders[0].centre == pytest.approx(data.train["answer"].iloc[learnt].mean())
    assert not set(learnt) & set(held)


@pytest.mark.parametrize("kind", [evo.NetworkObjective, evo.ClassicObjective])
@pytest.mark.parametrize("schedule", ["constant", "linear"])
def test_along_epochs_equals_separate_calls(kind, schedule, tables):
    objective, epochs = kind(tables["multiclass"]), [9, 1, 30, 9]
    params = {**QUICK, "schedule": schedule, "learning_rate": 0.12}
    expected = [objective({**params, "epochs": count}) for count in epochs]
    assert objective.along_epochs(params, epochs) == expected
    assert objective.along_epochs(params, []) == []


def test_results_depend_on_the_seed_and_not_on_threads_or_pickling(tables):
    make = partial(evo.NetworkObjective, tables["regression"])
    objective = make()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(objective, [QUICK] * 4))
    results += [cores.call_with(count, objective, QUICK) for count in (1, 2, 3, 8)]
    results.append(pickle.loads(pickle.dumps(objective))(QUICK))
    assert all(result == results[0] for result in results)
    assert make(seed=1)(QUICK) != results[0]
    assert make(seed=1).fingerprint != objective.fingerprint


def test_repeats_of_a_fit_differ_and_share_one_encoding(tables):
    data = tables["regression"]
    objective = evo.NetworkObjective(data)
    models = [objective.fit(QUICK, repeat) for repeat in (0, 0, 1, 10**30)]
    assert len({model.predict(data.test).sum() for model in models}) == 3
    assert len(evo.Model.average(models).encoders) == 1
    with pytest.raises(ValueError, match="repeat must be"):
        objective.fit(QUICK, -1)


def test_both_trainers_agree_and_leave_the_global_generators_alone(table):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    ours, theirs = (
        evo.NetworkObjective(table, folds=2, trainer=name).fold_models({"epochs": 2, "bins": 3})
        for name in ("compiled", "torch")
    )
    np.testing.assert_allclose(ours.predictions, theirs.predictions, rtol=1e-3)
    assert torch.equal(before[0], torch.get_rng_state())
    assert np.array_equal(before[1], np.random.get_state()[1])  # noqa: NPY002


def test_retraining_the_winner_gives_its_recorded_error_exactly():
    data = evo.people()
    best = search(evo.NetworkObjective(data)).best
    assert evo.NetworkObjective(data)(best.params) == best.metrics

    best = search(evo.ClassicObjective(data)).best
    model = evo.ClassicObjective(data).fit(best.params)
    train, test = ((model.predict(rows) == rows["sex"]).mean() for rows in (data.train, data.test))
    assert 1 - (train + 3 * test) / 4 == best.error


def test_the_test_rows_change_neither_a_default_search_nor_its_model():
    people = evo.people()
    other = people.test.assign(sex=people.test["sex"].to_numpy()[::-1], age=99)
    objectives = [
        evo.NetworkObjective(evo.load(people.train, "sex", test=test))
        for test in (people.test, other)
    ]
    searches = [evo.Search(SPACE, each).run(12, progress=False) for each in objectives]
    assert searches[0].history == searches[1].history
    first, second = (each.fit(QUICK).predict_proba(people.test) for each in objectives)
    assert first.equals(second)
    assert objectives[0].fingerprint == objectives[1].fingerprint
    classic = [evo.ClassicObjective(each.data).fingerprint for each in objectives]
    assert classic[0] != classic[1]


def test_on_random_labels_the_test_score_is_at_chance():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(2150, 6))).assign(label=rng.choice(["a", "b"], 2150))
    data = evo.load(rows[:150], "label", test=rows[150:])
    objective = evo.NetworkObjective(data)
    accuracy = objective.fit(search(objective, 16).best.params).scores(data.test).loc["accuracy"]
    assert accuracy["low"] < 0.5 < accuracy["high"] < 0.55


def test_the_classic_search_matches_the_published_one(shared):
    folder = shared / "people"
    data = evo.load(folder / "people_train.txt", target=0, test=folder / "people_test.txt")
    objective = evo.ClassicObjective(data, scale=False)
    searches = (evo.Search(evo.CLASSIC_SPACE, objective, evo.SteadyState(), s) for s in range(30))
    errors = [each.run(22, progress=False).best.error for each in searches]
    assert 0.13 <= np.median(errors) <= 0.165
    assert min(errors) <= 0.13


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("trainer", ["compiled", "torch"])
def test_a_diverged_network_is_a_failed_trial(table, trainer):
    objective = evo.NetworkObjective(table, folds=2, trainer=trainer)
    params = {"learning_rate": 1e30, "optimizer": "sgd", "epochs": 2, "weight_decay": 1}
    assert math.isnan(objective(params)["error"])
    with pytest.raises(ValueError, match=r"diverged.*learning_rate"):
        objective.fit(params)


def test_a_batch_larger_than_the_table_is_the_whole_table(tables):
    objective = evo.NetworkObjective(tables["regression"])
    assert objective({**QUICK, "batch_size": 10**30}) == objective({**QUICK, "batch_size": 150})


@pytest.mark.parametrize("trainer", ["compiled", "torch"])
def test_an_endless_training_stops_and_leaves_no_thread(trainer):
    objective, threads = evo.NetworkObjective(evo.people(), trainer=trainer), threading.enumerate()
    expected, asked = objective({"epochs": 1}), iter(range(100))
    with stop_when(lambda: next(asked) > 8), pytest.raises(Stopped):
        cores.call_with(2, objective, {"epochs": 1_000_000, "batch_size": 1})
    assert set(threading.enumerate()) <= set(threads)
    assert objective({"epochs": 1}) == expected


def test_a_failure_on_a_helper_thread_surfaces_and_ends_the_other_jobs():
    def job(caller):
        while threading.current_thread() is caller:
            yield time.sleep(0.001)
        raise MemoryError

    with pytest.raises(MemoryError):
        take_turns([job(threading.current_thread()) for _ in range(3)], 2)


BAD_NUMBERS = [-1, "3", None, True, math.nan, math.inf, [1]]
BAD_PARAMS = {
    "width": [*BAD_NUMBERS, 0, 2.5, 10**9],
    "depth": [*BAD_NUMBERS, 0, 10**9],
    "batch_size": [*BAD_NUMBERS, 0],
    "epochs": [*BAD_NUMBERS, 0, 10**30],
    "bins": [*BAD_NUMBERS, 10**9],
    "learning_rate": [*BAD_NUMBERS, 1e300],
    "weight_decay": [*BAD_NUMBERS, 1e300],
    "activation": ["rellu", "", None, 1],
    "optimizer": ["Adam", "", None],
    "schedule": ["cosine", None],
}
BAD_ARGUMENTS = {
    "data": [None, "people.csv", pd.DataFrame()],
    "folds": [*BAD_NUMBERS, 0, 10**9],
    "metric": ["acuracy", "rmse", "", 3, len],
    "seed": [*BAD_NUMBERS, 0.5],
    "trainer": ["numba", None],
    "device": ["cuda", None, 3],
    "scale": ["no", None, 1],
}


def test_bad_params_are_named(tables):
    objective = evo.NetworkObjective(tables["binary"])
    for call in (objective, objective.fit, objective.fold_models):
        for name, values in BAD_PARAMS.items():
            for value in values:
                with pytest.raises((TypeError, ValueError), match=f"^{name} must be"):
                    call({name: value})
        with pytest.raises(ValueError, match="Did you mean 'width'"):
            call({"widht": 3})
        with pytest.raises(TypeError, match="params must be a dict"):
            call((1, 2))
        with pytest.raises(ValueError, match="Lower width or depth"):
            call({"width": 4096, "depth": 64})
    for epochs in (5, [0], ["5"], None):
        with pytest.raises((TypeError, ValueError), match="epochs must be"):
            objective.along_epochs({}, epochs)


def test_bad_arguments_are_named(tables):
    for name, values in BAD_ARGUMENTS.items():
        for value in values:
            with pytest.raises((TypeError, ValueError), match=f"^{name}.* must be"):
                evo.NetworkObjective(**{"data": tables["binary"], name: value})
    for device in ("gpu", "cuda:99", "meta", "", None):
        with pytest.raises((TypeError, ValueError), match=r"^device must be"):
            evo.NetworkObjective(tables["binary"], trainer="torch", device=device)
    with pytest.raises(ValueError, match="must have classes"):
        evo.ClassicObjective(tables["regression"])


@pytest.mark.parametrize("kind", [evo.NetworkObjective, evo.ClassicObjective])
@pytest.mark.parametrize("schedule", ["constant", "linear"])
def test_a_learning_curve_ends_on_the_result_of_a_call(kind, schedule, tables):
    objective, params = kind(tables["multiclass"]), {**QUICK, "schedule": schedule}
    curve = list(objective.by_epoch(params))
    assert len(curve) == 20
    assert curve[-1] == objective(params)
    assert (curve[4] == objective({**params, "epochs": 5})) == (schedule == "constant")


def test_learning_curves_are_the_errors_on_both_sides(tables):
    objective = evo.NetworkObjective(tables["regression"], folds=1)
    curves = objective.learning_curves({"epochs": 200})
    assert (len(curves), curves.index[0], curves.index[-1]) == (50, 1, 200)
    found = objective.fold_models({"epochs": 200})
    assert curves["validation"].iloc[-1] == found.metrics["error"]
    learnt = objective.data.train.drop(objective.data.train.index[found.rows])
    rmse = found.models[0].scores(learnt).at["rmse", "score"]
    assert curves["training"].iloc[-1] == pytest.approx(rmse, rel=1e-4)
    classic = evo.ClassicObjective(tables["binary"])
    last, result = classic.learning_curves(QUICK).iloc[-1], classic(QUICK)
    assert last["test"] == 1 - result["test_accuracy"]
    assert last["training"] == 1 - result["train_accuracy"]


def test_reseeding_trains_other_networks_on_the_same_folds(tables):
    objective = evo.NetworkObjective(tables["regression"])
    before = objective(QUICK), objective.fingerprint
    every = [objective, objective.reseeded(0), objective.reseeded(1)]
    found = [each.fold_models(QUICK) for each in every]
    assert len({each.metrics["error"] for each in found}) == 3
    assert len({str(each.fingerprint) for each in every}) == 3
    assert np.array_equal(found[0].rows, found[2].rows)
    assert objective.reseeded(1)(QUICK) == found[2].metrics
    assert (objective(QUICK), objective.fingerprint) == before


def in_rounds(objective, rounds, folder):
    parent = None
    for number, params in enumerate(rounds):
        trial = SimpleNamespace(folder=folder / str(number), parent_folder=parent)
        result, parent = objective.go_on(params, trial), trial.folder
    return result, evo.load_model(parent / "model.npz")


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_going_on_in_rounds_is_one_long_training(optimizer, table, tmp_path):
    objective, params = evo.NetworkObjective(table, folds=2), {"optimizer": optimizer, "epochs": 3}
    result, model = in_rounds(objective, [params] * 3, tmp_path)
    whole = objective.fold_models({**params, "epochs": 9})
    assert result == whole.metrics
    assert model.predict(table.test).equals(evo.Model.average(whole.models).predict(table.test))
    with pytest.raises(ValueError, match="another shape"):
        in_rounds(objective, [params, {**params, "depth": 3}], tmp_path)


def test_both_trainers_go_on_alike_when_the_settings_change(tables, tmp_path):
    data = tables["regression"]
    changes = [
        {"optimizer": "sgd"},
        {},
        {"optimizer": "sgd"},
        {"batch_size": 7, "schedule": "linear"},
    ]
    rounds = [{"epochs": 2, "activation": "tanh", **change} for change in changes]
    ours, theirs = (
        in_rounds(evo.NetworkObjective(data, folds=1, trainer=name), rounds, tmp_path)[1]
        for name in ("compiled", "torch")
    )
    for mine, expected in zip(ours.networks[0].layers, theirs.networks[0].layers, strict=True):
        np.testing.assert_allclose(mine, expected, atol=1e-4)


@pytest.mark.parametrize("kind", [evo.NetworkObjective, evo.ClassicObjective])
def test_edited_rows_are_encoded_again(kind):
    data = evo.people()
    objective, results = kind(data), []

    def check():
        results.append(objective(QUICK))
        assert results[-1] == kind(data)(QUICK)
        assert (
            objective.fit(QUICK).predict(data.test).equals(kind(data).fit(QUICK).predict(data.test))
        )

    check()
    data.train["income"] = data.train["income"].to_numpy()[::-1]
    check()
    data.train.loc[data.train.index[:60], "sex"] = "F"
    check()
    data.roles["politics"] = "ignored"
    check()
    assert len(set(map(str, results))) == 4
    data.test["age"] = 18
    check()
    objective.data = data = evo.people()
    check()
    assert results[-1] == results[0]


def test_no_shortcut_skips_the_call_of_a_subclass(tables):
    class Doubled(evo.NetworkObjective):
        def __call__(self, params):
            return 2 * super().__call__(params)["error"]

    traits = Traits.of(Doubled(tables["binary"]))
    assert traits.along_epochs is traits.by_epoch is traits.go_on is None
    assert (
        traits.reseeded(1)(QUICK)
        == 2 * evo.NetworkObjective(tables["binary"]).reseeded(1)(QUICK)["error"]
    )
    assert Traits.of(evo.Playground()).by_epoch
