import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import evo_lib as evo
from evo_lib.training import model as model_module

STORED = Path(__file__).parents[1] / "formats" / "model_1.npz"
ROWS = pd.DataFrame(
    {"age": [30, 55], "state": "Nebraska", "income": [52_000, 50_000], "politics": "liberal"}
)


def ensemble(data):
    """Networks of several shapes and encodings."""
    objective = evo.NetworkObjective(data, folds=2)
    models = objective.fold_models({"epochs": 30, "width": 5, "activation": "tanh"}).models
    models += [objective.fit({"epochs": 30, "depth": depth, "bins": 3}) for depth in (1, 3)]
    return evo.Model.average(models, [1, 2, 3, 4]), models


def answers(model, rows):
    return (model.predict if model.task == "regression" else model.predict_proba)(rows)


def test_an_ensemble_is_the_weighted_mean_and_stores_each_encoding_once(table):
    model, members = ensemble(table)
    expected = sum(answers(each, table.test) * at / 10 for at, each in enumerate(members, 1))
    np.testing.assert_allclose(answers(model, table.test), expected)
    assert len(model.encoders) == 3
    nested = evo.Model.average([model, members[0]])
    assert nested.shares == pytest.approx([0.05, 0.1, 0.15, 0.2, 0.5])


def test_answers_keep_the_users_labels_units_order_and_index(table, monkeypatch):
    model, rows = ensemble(table)[0], table.train.sample(frac=1, random_state=0)
    rows.index = [f"again {number % 50}" for number in range(len(rows))]
    predicted = model.predict(rows)
    assert predicted.index.equals(rows.index)
    assert predicted.name == "answer"
    if table.task == "regression":
        assert abs(predicted - rows["answer"]).mean() < 300
    else:
        assert (predicted == rows["answer"]).mean() > 0.85
        assert predicted.tolist() == model.predict_proba(rows).idxmax(axis=1).tolist()
    assert model.predict(rows[:0]).empty
    monkeypatch.setattr(model_module, "CHUNK", 2000)
    assert model.predict(rows).equals(predicted)


def test_untidy_rows_and_files_are_understood(table, tmp_path):
    model, rows = ensemble(table)[0], table.test.drop(columns="answer")
    expected = answers(model, rows)
    shuffled = rows[rows.columns[::-1]].assign(extra="x")
    shuffled.to_csv(tmp_path / "rows.csv", index=False, sep=";")
    assert answers(model, shuffled).equals(expected)
    np.testing.assert_allclose(answers(model, tmp_path / "rows.csv"), expected)
    assert answers(model, rows.assign(town="unseen", weight=None)).notna().all(axis=None)
    with pytest.raises(ValueError, match="weight"):
        model.predict(rows.drop(columns="weight"))
    with pytest.raises(ValueError, match="answer"):
        model.scores(rows)


def test_members_may_use_different_columns(tables):
    data = tables["binary"]
    parts = [evo.load(data.train, "answer", drop=[name]) for name in ("height", "town")]
    members = [evo.NetworkObjective(part).fit({"epochs": 5}) for part in parts]
    expected = sum(member.predict_proba(data.test) for member in members) / 2
    np.testing.assert_allclose(evo.Model.average(members).predict_proba(data.test), expected)


def test_scores_skip_rows_without_a_target(table):
    model, rows = ensemble(table)[0], table.test
    found = model.scores(pd.concat([rows, rows.assign(answer=None)]))
    pd.testing.assert_frame_equal(found, model.scores(rows))
    if table.task == "regression":
        expected = abs(model.predict(rows) - rows["answer"]).mean()
        assert found.loc["mae", "score"] == pytest.approx(expected, rel=1e-5)
    else:
        assert found.loc["accuracy", "score"] == (model.predict(rows) == rows["answer"]).mean()
    with pytest.raises(ValueError, match="nothing to score"):
        model.scores(rows.assign(answer=None))


def test_to_torch_gives_the_same_outputs(table):
    together, members = ensemble(table)
    for model in (together, members[0]):
        outputs = model.to_torch()(torch.from_numpy(model.encode(table.test)))
        expected = answers(model, table.test)
        np.testing.assert_allclose(outputs.detach().numpy(), expected, rtol=1e-5, atol=1e-6)


def test_saving_and_loading_changes_no_answer(table, tmp_path):
    model = ensemble(table)[0]
    loaded = evo.load_model(model.save(tmp_path / "model"))
    assert answers(loaded, table.test).equals(answers(model, table.test))
    assert loaded.predict(table.test).equals(model.predict(table.test))


def test_class_weights_move_the_decision_and_are_saved(tables, tmp_path):
    data = tables["binary"]
    model = evo.Model.average(ensemble(data)[1], class_weights=[1, 9])
    predicted = evo.load_model(model.save(tmp_path / "model")).predict(data.train)
    assert (predicted == "yes").equals(model.predict_proba(data.train)["yes"] >= 0.1)
    assert evo.Model.average([model, model]).predict(data.train).equals(predicted)
    with pytest.raises(ValueError, match="Give class_weights"):
        evo.Model.average([model, ensemble(data)[0]])


def test_the_third_best_trial_predicts_raw_rows_in_a_new_process_without_torch(tmp_path):
    data = evo.people()
    objective, space = evo.NetworkObjective(data), evo.Space(width=[2, 4, 6, 8], epochs=[20])
    search = evo.Search(space, objective, evo.RandomSearch()).run(4, progress=False)
    model = objective.fit(sorted(search.history, key=lambda trial: trial.error)[2].params)
    model.save(tmp_path / "third.npz")
    data.test.to_csv(tmp_path / "rows.csv", index=False)
    code = """
import sys, evo_lib
print(*evo_lib.load_model("third.npz").predict("rows.csv"))
evo_lib.NetworkObjective(evo_lib.people())({"width": 8, "epochs": 1})
assert "torch" not in sys.modules and "sklearn" not in sys.modules"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.split() == model.predict(data.test).tolist()


def test_a_file_of_format_1_opens():
    model = evo.load_model(STORED)
    assert model.predict(ROWS).tolist() == ["F", "M"]
    assert model.predict_proba(ROWS)["F"].tolist() == pytest.approx([0.545466, 0.472056], abs=1e-5)


def test_a_file_of_format_2_opens_with_its_schema():
    rows = b"when;price;shop\n01/02/2024 09:30;25,125;n\n02/02/2024 09:30;-999;S"
    chances = evo.load_model(STORED.with_name("model_2.npz")).predict_proba(rows)
    assert chances["yes"].tolist() == pytest.approx([0.762074, 0.298918], abs=1e-5)


def rewritten(path, change, stored=STORED):
    with np.load(stored) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **{**arrays, "header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=3), "newer format 3.*upgrade"),
        (lambda header, _: header.update(format="evo_lib landscape"), "not an evo_lib model"),
        (lambda header, _: header["networks"].pop(), "belong to no network"),
        (lambda header, _: header["networks"][0]["params"].pop("activation"), "hyperparameters"),
        (lambda header, _: header["networks"][0]["params"].update(width=7), "damaged"),
        (lambda _, arrays: arrays["network0_layer1"].fill(np.nan), "damaged"),
        (lambda _, arrays: arrays.pop("network1_layer2"), "damaged"),
        (lambda _, arrays: arrays.update(network0_layer0=np.array([print])), "pickle"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(change, message, tmp_path):
    with pytest.raises(ValueError, match=f"Cannot open .*{message}"):
        evo.load_model(rewritten(tmp_path / "model.npz", change))


def test_a_label_that_is_a_list_is_refused(tmp_path):
    def change(header, _):
        for field in header["schemas"][0]["fields"]:
            if field["name"] != header["encoders"][0]["target"]:
                field["labels"].append([])

    with pytest.raises(ValueError, match="a label must be"):
        evo.load_model(rewritten(tmp_path / "model.npz", change, STORED.with_name("model_2.npz")))


def test_fuzzed_bytes_are_refused_or_harmless(tmp_path, fuzz_rounds):
    rng, original, path = np.random.default_rng(0), STORED.read_bytes(), tmp_path / "model.npz"
    expected = evo.load_model(STORED).predict_proba(ROWS)
    for _ in range(fuzz_rounds):
        content, at = bytearray(original), rng.integers(len(original))
        content[at : at + rng.choice([0, 1, 1, 1, 8, 10**6])] = rng.bytes(rng.choice([0, 1, 1, 8]))
        path.write_bytes(content)
        try:
            model = evo.load_model(path)
        except ValueError as error:
            assert str(error).startswith("Cannot open")
        else:
            assert model.predict_proba(ROWS).equals(expected)


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.filterwarnings("error", "ignore::UserWarning")
@pytest.mark.parametrize("name", ["model_1.npz", "model_2.npz"])
def test_fuzzed_headers_are_refused_or_give_a_working_model(name, tmp_path, fuzz_rounds):
    rng, rows = np.random.default_rng(0), ROWS.assign(when="2024-02-01", price=1.5, shop="N")
    odd = [None, True, -1, 0, 1, 10**30, 1e308, 1e-320, np.nan, "", "x", [], [0], [[]], {}, "drop"]

    def change(header, _):
        options = list(places(header))
        node, key = options[rng.integers(len(options))]
        node[key] = odd[rng.integers(len(odd))]
        if node[key] == "drop":
            del node[key]

    for _ in range(fuzz_rounds // 2):
        try:
            model = evo.load_model(
                rewritten(tmp_path / "model.npz", change, STORED.with_name(name))
            )
            chances, predicted = model.predict_proba(rows), model.predict(rows)
        except ValueError as error:  # a column that the fuzzing renamed is missing from the rows
            assert str(error).startswith(("Cannot open", "The table", "The network overflows"))
        else:
            np.testing.assert_allclose(chances.sum(axis=1), 1)
            assert set(predicted) <= set(model.classes)


def test_bad_arguments_are_named(tables, tmp_path):
    model, other = (ensemble(tables[task])[0] for task in ("binary", "regression"))
    for models in (model, [], [None], "model", None):
        with pytest.raises(TypeError, match=r"^models must be"):
            evo.Model.average(models)
    for name in ("weights", "class_weights"):
        for value in ([1], [], [0, 0], [1, -1], [1, np.nan], ["1", 1], 3, {0: 1, 1: 1}):
            with pytest.raises((TypeError, ValueError), match=f"{name} must be"):
                evo.Model.average([model, model], **{name: value})
    with pytest.raises(ValueError, match="one target"):
        evo.Model.average([model, other])
    with pytest.raises(ValueError, match="Use predict"):
        other.predict_proba(tables["regression"].test)
    for rows in (None, 3, print):
        with pytest.raises(TypeError, match="must be"):
            model.predict(rows)
    for call in (model.save, evo.load_model):
        for path in (None, 3, tmp_path):
            with pytest.raises((TypeError, OSError), match=r"^path must be"):
                call(path)
    with pytest.raises(FileNotFoundError, match="absent"):
        evo.load_model(tmp_path / "absent")
