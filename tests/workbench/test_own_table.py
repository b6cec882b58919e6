"""From a user's file to a saved model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evo_lib as evo

HOSTILE = ["<script>alert(1)</script>", "$x^$", "=1+1"]


@pytest.fixture
def user(start, tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    user = start(strategy=evo.SteadyState(3), generations=1)
    user.settle()
    return user


def table(rows=60):
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(rows, 2)).round(3), columns=HOSTILE[1:])
    noisy = numbers["$x^$"] + rng.normal(size=rows)
    return numbers.assign(**{HOSTILE[0]: np.where(noisy > 0, *HOSTILE[::2])})


def test_from_an_upload_to_saved_files(user):
    user.upload("../<b>mine.csv", table().to_csv(index=False, sep=";", decimal=","))
    assert user["Run"].disabled and "$x^$" in user.sees("reading")
    user.set("Target", HOSTILE[0])
    user.set("Metric", "AUC")
    user.set("Column", "=1+1")
    search = user.set("Its role", "ignored")
    assert (search.objective.data.features, search.objective.metric) == (["$x^$"], "auc")
    assert "<script>" not in "".join(map(user.part, ["reading", "card", "status", "python"]))
    assert user.reproduces()

    Path("search.csv").write_text("precious")
    for what in "figure", "history", "model":
        user.set(f"Save {what}")
    assert f"predict {HOSTILE[0][:20]}" in user.sees("saved") and "mine.csv" in user.sees("saved")
    assert pd.read_csv("search.csv").columns.tolist() == ["precious"]
    assert pd.read_csv("search-2.csv").error.tolist() == pytest.approx(search.to_frame().error)
    winners = evo.Model.average(search.objective.fold_models(search.best.params).models)
    saved = evo.load_model("search.npz")
    np.testing.assert_array_equal(saved.predict_proba(table()), winners.predict_proba(table()))
    user.set("File name", "search.csv/inside")
    user.set("Save history")
    assert "Not saved" in user.sees("saved")

    user.upload("second.csv", table().to_csv(index=False))
    assert not {"Save model", "Save figure"} & user.labels


def test_a_failed_reading_keeps_the_choices_and_a_new_target_resets_the_task(user):
    user.upload("a.csv", table().assign(same=1).to_csv(index=False))
    user.do("Target", "$x^$")
    user.do("Task", "regression")
    user.do("Column", "=1+1")
    user.set("Its role", "category")
    assert not user.do("Target", "same") and "only one value" in user.sees("error")
    assert user["Run"].disabled and "Save model" not in user.labels
    assert user.do("Column", "=1+1") and "only one value" in user.sees("error")
    assert user["Its role"].options[user["Its role"].value] == "category"
    assert user.set("Target", HOSTILE[0]).objective.data.task == "binary"


def test_a_message_that_names_an_argument_names_its_control(user):
    cells = [f"1,{200 + row}\t{'ab'[row % 2]}" for row in range(30)]
    user.upload("a.csv", "\n".join(["size\tkind", *cells]))
    assert "Set Decimal mark" in user.sees("error") and "decimal=" not in user.sees("error")
    user.do("Decimal mark", "comma")
    assert user.set("Target", "kind").objective.data.train["size"].max() < 2


def test_a_code_for_missing_values(user):
    rows = table()
    rows.loc[::9, "=1+1"] = 777
    user.upload("a.csv", rows.to_csv(index=False))
    user.do("Target", HOSTILE[0])
    assert user.set("Codes for missing", "777 ?").objective.data.train["=1+1"].max() < 5


def test_a_leak_and_a_constant_guess_stand_beside_the_score(user):
    rows = table(400).assign(sick=["yes" if row % 33 == 0 else "no" for row in range(400)])
    user.upload("a.csv", rows.assign(cure=rows.sick == "yes").to_csv(index=False))
    test = user.set("Target", "sick").objective.data.test
    card = user.sees("card")
    assert f"constant guess gets accuracy <b>{(test.sick == 'no').mean():.3f}</b>" in card
    assert "positive class is <b>yes</b>" in card and "'cure' alone gives the target away" in card


@pytest.mark.parametrize("typed", ["data/a.csv", ' "../data/a.csv" ', "../data/a.csv "])
def test_a_path_is_found_as_people_paste_it(user, tmp_path, typed):
    (tmp_path / "data").mkdir()
    table().to_csv(tmp_path / "data" / "a.csv", index=False)
    table().to_csv("near.csv", index=False)
    user.set("Problem", "Your file")
    assert user["File"].options == ("near.csv",)
    assert not user.do("File", "no such.csv") and "no such.csv" in user.sees("error")
    user.set("File", typed)
    assert "$x^$" in user["Target"].options


def test_an_upload_past_the_limit_is_refused_at_its_first_part(user):
    search, chunk = user.wait(), {"name": "a.csv", "size": 10**9, "start": 0, "bytes": b"a"}
    assert not user.do("Upload a table", chunk) and "200 MB" in user.sees("error")
    assert user.wait() is search


def test_a_bundled_table_takes_another_target(user):
    user.set("Problem", "Iris")
    assert user["Target"].options[user["Target"].value] == "species"
    assert user.set("Target", "petal width (cm)").objective.metric == "rmse"
    assert user.reproduces()
