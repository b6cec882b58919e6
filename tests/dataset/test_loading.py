from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evo_lib as evo
from evo_lib.dataset import review
from evo_lib.dataset.bundled import TABLES
from evo_lib.dataset.encoding import Encoder


def table(rows=100, seed=0, **columns):
    rng = np.random.default_rng(seed)
    plain = {"x": rng.normal(size=rows), "kind": rng.choice(["a", "b", "c"], rows)}
    return pd.DataFrame(plain | {"y": np.resize(["no", "no", "no", "yes"], rows)} | columns)


def splits(data):
    yield data.train, data.test
    for fit, held in data.folds(4, seed=1) + data.folds(1):
        yield data.train.iloc[fit], data.train.iloc[held]


def noted(data, words):
    return any(words in note for note in data.notes)


def test_roles():
    rng = np.random.default_rng(0)
    ignored = {
        "counter": np.arange(100),
        "shuffled": rng.permutation(100) + 1000,
        "customerID": rng.integers(10**6, size=100),
        "code": [f"A{n}" for n in rng.permutation(100)],
        "tag": [f"T{n // 2}" for n in range(100)],
        "story": [f"it was case {n}" for n in range(100)],
        "same": "x",
        "empty": np.nan,
    }
    used = {
        "year": (np.arange(1900, 2000), "number"),
        "salary": (rng.integers(10**6, size=100), "number"),
        "paid": (rng.integers(3, size=100), "number"),
        "weight": ([*map(str, rng.normal(size=99)), "heavy"], "number"),
        "store_id": (rng.integers(4, size=100), "category"),
        "grade": (pd.Categorical(rng.integers(4, size=100)), "category"),
        "ticked": (np.resize(["x", None], 100), "category"),
        "self": (pd.date_range("2024", periods=100, tz="Asia/Tokyo"), "date"),
    }
    data = evo.load(table().join(pd.DataFrame(ignored | {n: v for n, (v, _) in used.items()})), "y")
    expected = dict.fromkeys(ignored, "ignored") | {n: role for n, (_, role) in used.items()}
    assert data.roles == {"x": "number", "kind": "category"} | expected
    assert set(ignored) <= set(data.reasons)
    assert noted(data, "'heavy' is no usable number")


def test_roles_can_be_corrected():
    frame = table(n=np.arange(100), code=np.resize([1, 2, 3], 100))
    data = evo.load(frame, " Y", drop=0, roles={"n": "number", "code": "category"})
    assert data.roles == {"x": "ignored", "kind": "category", "n": "number", "code": "category"}
    assert data.fingerprint != evo.load(frame, "y", drop=0, roles={"n": "number"}).fingerprint


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([1.5, 2.5], "binary"),
        (["a", "b", "c"], "multiclass"),
        ([1, 2, 3, 5, 6, 7], "multiclass"),
        ([3, 4, 5, 6, 7, 8], "regression"),
        ([0.5, 1, 1.5], "regression"),
        ([*map(str, range(40)), "not yet"], "regression"),
    ],
)
def test_the_task_is_guessed(values, task):
    assert evo.load(table(y=np.resize(values, 100)), "y").task == task


def test_splits_are_stratified_seeded_and_complete():
    data = evo.load(table(), "y")
    assert [(held.y == "yes").mean() for _, held in splits(data)] == [0.25] * 6
    assert sorted([*data.train.index, *data.test.index]) == list(range(100))
    assert sorted(np.concatenate([held for _, held in data.folds()])) == list(range(80))
    assert data.test.equals(evo.load(table(), "y").test)
    assert not data.test.equals(evo.load(table(), "y", seed=1).test)
    assert len(evo.load(table(), "y", test_share=0.4).test) == 40


def test_rows_that_differ_only_in_an_id_stay_on_one_side():
    data = evo.load(pd.concat([table(40)] * 3).assign(id=range(120)), "y")
    assert all(set(fit.x).isdisjoint(held.x) for fit, held in splits(data))
    assert noted(data, "identical inputs")


def test_a_table_with_few_possible_rows_is_split_as_separate_cases():
    data = evo.load(table().drop(columns="x"), "y")
    assert all(set(fit.kind) == {"a", "b", "c"} for fit, _ in splits(data))


def test_groups_stay_on_one_side_and_are_no_input():
    data = evo.load(table(who=np.arange(100) // 5), "y", group="who")
    assert all(set(fit.who).isdisjoint(held.who) for fit, held in splits(data))
    assert "who" not in data.features


def test_a_split_by_time_tests_on_later_rows():
    days = np.random.default_rng(0).integers(1, 29, 100)
    data = evo.load(table(when=[f"{day}/2/2024" for day in days]), "y", time="when")
    assert all(fit.when.max() < held.when.min() for fit, held in splits(data))
    fewer = replace(data, train=data.train.iloc[:50])
    assert max(held.max() for _, held in fewer.folds(2)) < 50


@pytest.mark.parametrize("seed", range(5))
def test_rare_classes_reach_training_and_missing_targets_are_reported(seed):
    data = evo.load(table(y=[*"ab" * 45, *"cdefg", *[None] * 4, "?"]), "y", seed=seed)
    assert set(data.train.y) == set(data.classes) == set("abcdefg")
    assert noted(data, "'c' has 1")
    assert noted(data, "Left out 5 of 100 rows")


def test_a_column_that_gives_the_target_away_is_pointed_out():
    frame = table().sort_values("y")
    assert not noted(evo.load(frame, "y"), "gives the target away")
    yes = frame.y == "yes"
    for leak in (frame.y + "!", yes + frame.x / 100, frame.x.where(yes)):
        assert noted(evo.load(frame.assign(leak=leak), "y"), "'leak' alone gives the target away")
    assert noted(evo.load(frame.assign(leak=np.exp(frame.x)), "x"), "'leak' alone")


def test_the_users_test_rows_change_nothing_but_the_test_rows():
    train = table(flat=1.0)
    others = [table(30, 1, flat=1.0), table(50, 2, flat=range(50), kind="new", y="yes"), train]
    others.append(table(x=[*range(99), "oops"]).iloc[:, ::-1])
    loaded = [evo.load(train, "y", test=test) for test in others]
    for data in loaded:
        assert data.train.equals(loaded[0].train)
        assert (data.roles, data.fingerprint) == (loaded[0].roles, loaded[0].fingerprint)
        assert Encoder.fit(data) == Encoder.fit(loaded[0])
    assert len({data.test_fingerprint for data in loaded}) == 4
    assert noted(loaded[2], "100 test rows also occur in training")


def test_roles_and_scaling_come_from_the_training_rows_of_a_drawn_split():
    frame = table(flat=1.0)
    data = evo.load(frame, "y")
    frame.loc[data.test.index, ["x", "flat"]] += 1000
    assert Encoder.fit(evo.load(frame, "y")) == Encoder.fit(data)


def test_the_labels_of_a_test_table_must_match():
    data = evo.load(table(), "y", test=b"X;Kind;y\n1,5; A;YES.\n2;b;No\n3;c;\n")
    assert data.test.to_dict("list") == {"x": [1.5, 2], "kind": ["a", "b"], "y": ["yes", "no"]}
    with pytest.raises(ValueError, match=r"must match.*'maybe'"):
        evo.load(table(), "y", test=table(y="maybe"))
    with pytest.raises(ValueError, match="test lacks the column 'x'"):
        evo.load(table(), "y", test=table().drop(columns="x"))


def test_the_published_layout(shared):
    train, test = (shared / f"people/people_{part}.txt" for part in ("train", "test"))
    data = evo.load(train, target=0, test=test)
    encoder = Encoder.fit(data, scale=False)
    for path, rows in ((train, data.train), (test, data.test)):
        expected = np.loadtxt(path, np.float32)
        assert np.array_equal(
            np.column_stack([encoder.targets(rows), encoder.inputs(rows)]), expected
        )


def test_the_users_frame_is_left_alone():
    frame = table(kind=np.resize([" a", "A", "?"], 100))
    before = frame.copy()
    data = evo.load(frame, "y", test=frame)
    data.train.iloc[0, 0] = data.test.iloc[0, 0] = 99
    assert frame.equals(before)


def test_the_summary_escapes_the_users_text_and_sets_no_colours():
    frame = table(y=np.resize(["<script>", "$x^$"], 100)).rename(columns={"x": "<img>"})
    html = evo.load(frame.assign(**{"<b c>": frame.y}), "y", name="<i>")._repr_html_()
    assert not any(raw in html for raw in ("<script>", "<img>", "<b c>", "<i>", "color"))
    assert "&lt;script&gt; (50%)" in html
    assert "mathjax_ignore" in html


def test_too_wide_an_encoding_is_refused(monkeypatch):
    monkeypatch.setattr(review, "MOST_INPUTS", 3)
    with pytest.raises(ValueError, match=r"4 inputs each.*starting with 'kind'"):
        evo.load(table(), "y")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "kid"}, "target must be.*Did you mean 'kind'"),
        *(({"target": wrong}, "target must be") for wrong in (None, 3, True, 1.0, ["y"])),
        *(({"drop": wrong}, "drop must be") for wrong in (None, "z", [9], 1.5)),
        ({"drop": ["x", "kind"]}, "No column is left"),
        ({"drop": "y"}, "target 'y' cannot also be"),
        ({"task": "classification"}, "task must be"),
        ({"task": "regression"}, "Only 0 rows have a value"),
        ({"task": "binary", "target": "kind"}, "does not suit task='binary'"),
        ({"roles": ["x"]}, "roles must be"),
        ({"roles": {"x": "numbr"}}, "Did you mean 'number'"),
        ({"roles": {"kind": "number"}}, "'kind' should hold numbers"),
        ({"roles": {"x": "date"}}, "'x' should hold dates"),
        ({"seed": -1}, "seed must be"),
        ({"test": 0.2}, "test must be"),
        ({"test_share": 1}, "test_share must be"),
        ({"name": 3}, "name must be"),
        ({"group": "kind", "time": "x"}, "not by both"),
        ({"time": "kind"}, "'kind' must hold dates or numbers"),
        ({"seperator": ";"}, "Did you mean 'separator'"),
        ({"test_size": 0.3}, "Did you mean 'test_share'"),
        ({"source": table(5)}, "at least 8 rows"),
        ({"source": pd.DataFrame()}, "at least 8 rows"),
        ({"source": table(y="no")}, "only one value"),
        ({"source": table(y=[f"n{n}" for n in range(100)])}, "100 different values"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        evo.load(**{"source": table(), "target": "y"} | options)


def test_more_folds_than_groups_are_refused():
    with pytest.raises(ValueError, match="Too few rows for folds=5"):
        evo.load(table(), "y", group="kind").folds(5)


def test_the_bundled_tables():
    tasks = {name: table().task for name, table in TABLES.items()}
    assert list(tasks.values()) == [
        "binary",
        "multiclass",
        "multiclass",
        "binary",
        "multiclass",
        "regression",
    ]


@pytest.mark.parametrize(
    ("rare", "common", "positive"),
    [
        ("Churned", "Stayed", "Churned"),
        ("spam", "ham", "spam"),
        ("no", "yes", "yes"),
        ("not fraud", "fraud", "fraud"),
        (0, 1, 1),
        (False, True, True),
    ],
)
def test_the_positive_class_is_guessed_named_and_can_be_chosen(rare, common, positive):
    frame, other = table(y=[rare] * 12 + [common] * 88), common if positive == rare else rare
    data, chosen = evo.load(frame, "y"), evo.load(frame, "y", positive=other)
    assert (data.classes, chosen.classes) == ((other, positive), (positive, other))
    assert f"positive class {positive!r}" in repr(data)
    assert data.fingerprint != chosen.fingerprint
    for wrong in ({"target": "y", "positive": ["maybe"]}, {"target": "kind", "positive": "a"}):
        with pytest.raises(ValueError, match=r"^positive must be"):
            evo.load(frame, **wrong)


@pytest.mark.parametrize("saved", [lambda frame: frame, lambda frame: frame.to_csv().encode()])
def test_labels_that_differ_in_case_are_kept_apart_or_named(saved):
    genes = ["AABB", "AaBB", "aabb", "AAbb", "x", "y"]
    assert set(evo.load(saved(table(y=np.resize(genes, 100))), "y").classes) == set(genes)
    data = evo.load(saved(table(y=np.resize(["yes", "no", "yes", "YES"], 100))), "y")
    assert data.classes == ("no", "yes")
    assert noted(data, "'YES' as 'yes'. To keep them apart, pass match_case=True")


@pytest.mark.parametrize("times", [range(100), pd.date_range("2024", periods=100).astype(str)])
def test_own_test_rows_that_are_not_later_are_pointed_out(times):
    earlier, later = table(t=times)[:50], table(t=times)[50:]
    assert not noted(evo.load(earlier, "y", test=later, time="t"), "not dated after")
    for test in (earlier, earlier.drop(columns="t")):
        data = evo.load(later, "y", test=test, time="t", drop="t")
        assert noted(data, "50 of your 50 test rows are not dated after")


def test_an_unreadable_time_is_shown_beside_a_form_that_works():
    with pytest.raises(ValueError, match=r"like 2010-01-31.*not like 'Q1 1990'"):
        evo.load(table(t=[f"Q{n % 4 + 1} {1990 + n // 4}" for n in range(100)]), "y", time="t")


@pytest.mark.parametrize("header", ["kind,x\n", ""])
@pytest.mark.parametrize("record", ["?,-", "# 2 shop,1", "Total,99"])
def test_every_new_record_is_kept_in_order(record, header):
    encoder = Encoder.fit(evo.load(table()[["kind", "x", "y"]], "y"))
    usual = "a,0.5\nb,0.1\na,0.2\n"
    inputs = encoder.inputs(f"{header}{record}\n{usual}{record}\n".encode())
    assert np.array_equal(inputs[1:-1], encoder.inputs(f"kind,x\n{usual}".encode()))
    assert np.array_equal(inputs[0], inputs[-1])


def test_new_rows_may_be_dicts_or_a_series():
    encoder, rows = Encoder.fit(evo.load(table(), "y")), table(3)
    for source in (rows.to_dict("records"), rows.to_dict("list")):
        assert np.array_equal(encoder.inputs(source), encoder.inputs(rows))
    for source in (rows.iloc[2], rows.iloc[2].to_dict()):
        assert np.array_equal(encoder.inputs(source), encoder.inputs(rows)[2:])


def test_the_fingerprint_and_the_folds_follow_edits_to_the_rows():
    data = evo.load(table(), "y")
    before, folds = data.fingerprint, data.folds()
    data.train["y"] = data.train["y"].to_numpy()[::-1]
    assert data.fingerprint != before
    assert not np.array_equal(data.folds()[0][0], folds[0][0])
