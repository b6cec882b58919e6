"""Groups, series and codes for missing values are found without being asked for."""

import numpy as np
import pandas as pd
import pytest

import evo_lib as evo

WHO = np.repeat(np.arange(50), 4)
DAYS = pd.date_range("2020-01-01", periods=200)


def table(**columns):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(10, 2, 200), "y": rng.normal(size=200)} | columns)


def sides(data):
    yield data.train, data.test
    for fit, held in data.folds():
        yield data.train.iloc[fit], data.train.iloc[held]


def said(data):
    return " ".join(data.cautions)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("patient_id", np.random.default_rng(0).permutation(WHO)),
        ("PatientID", WHO * 1.0),
        ("subject", WHO % 8),
        ("pid", np.arange(200) % 50),
        ("mouse", [f"M{number // 10}" for number in range(200)]),
        ("who", [f"P{number:03}" for number in WHO]),
        ("patient", [f"Ann {'abcdefghij'[n % 10]}{'vwxyz'[n // 10]}" for n in WHO]),
    ],
)
def test_an_id_that_recurs_is_a_group(name, ids):
    data = evo.load(table(**{name: ids}), "y")
    assert data.group == name and data.features == ["x"]
    assert all(set(fit[name]).isdisjoint(held[name]) for fit, held in sides(data))
    assert "group=False" in said(data)
    assert evo.load(table(**{name: ids}), "y", group=False).group is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", np.arange(200)),
        ("store_id", WHO % 4),
        ("NO", np.random.default_rng(0).permutation(WHO)),
        ("acid", WHO / 7),
        ("pressure", [f"{90 + number // 2}/80" for number in range(200)]),
        ("subject", np.resize(["Maths", "Art", "Music", "Latin", "Sport", "Drama"], 200)),
    ],
)
def test_other_columns_are_no_group(name, values):
    assert evo.load(table(**{name: values}), "y").group is None


def test_rows_without_an_id_are_separate_cases():
    data = evo.load(table(patient=np.where(WHO < 30, WHO, np.nan)), "y")
    assert data.train["patient"].hasnans and data.test["patient"].hasnans


@pytest.mark.parametrize(
    "days",
    [DAYS, DAYS[::-1], DAYS.strftime("%d/%m/%Y"), DAYS[WHO], DAYS.strftime("%Y%m%d").astype(int)],
)
def test_a_sorted_table_is_tested_on_later_rows(days):
    data = evo.load(table(day=days), "y")
    assert all(fit.day.max() < held.day.min() for fit, held in sides(data))
    assert "day" in data.features and "time=False" in said(data)
    assert evo.load(table(day=days), "y", time=False).time is None


def test_a_blank_date_costs_no_row_and_an_index_of_dates_counts():
    data = evo.load(table(day=DAYS.where(np.arange(200) % 50 != 49)), "y")
    assert (len(data.train) + len(data.test), data.test.day.hasnans) == (200, False)
    data = evo.load(table().set_axis(DAYS), "y")
    assert data.train.index.max() < data.test.index.min() and data.features == ["x"]
    assert evo.load(table(day=DAYS).sample(frac=1, random_state=0), "y").time is None


def test_an_id_comes_before_a_date_unless_the_date_is_named():
    rows = table(day=DAYS, patient=np.arange(200) % 50)
    data = evo.load(rows, "y")
    assert (data.group, data.time) == ("patient", None) and "time='day'" in said(data)
    assert evo.load(rows, "y", time="day").group is None
    assert "t" in evo.load(table(t=range(200)), "y", time="t").features


@pytest.mark.parametrize(
    ("code", "is_missing"),
    [
        (-999, True),
        (9999, True),
        (-99.9, True),
        (-200, True),
        (-1, False),
        (0, False),
        (500, False),
    ],
)
def test_a_repeated_code_far_from_the_rest_is_missing(code, is_missing):
    rows = table().assign(x=lambda rows: rows.x.mask(rows.index % 20 == 0, code))
    data = evo.load(rows, "y")
    assert data.train.x.hasnans == is_missing == (f"{code} is far from" in said(data))
    assert not evo.load(rows, "y", missing=[]).train.x.hasnans
    if is_missing:
        model = evo.NetworkObjective(data).fit({"epochs": 1})
        assert model.predict({"x": code}).equals(model.predict({"x": None}))


@pytest.mark.parametrize("codes", [(-999, -888), (-9999, 99999), (998, 999)])
def test_two_codes_do_not_hide_each_other(codes):
    assert evo.read_table(table(x=[*codes * 10, *np.linspace(5, 20, 180)])).x.count() == 180


def test_one_far_value_is_no_code():
    assert not evo.read_table(table(x=[-999, *range(199)])).x.hasnans


def test_a_few_common_labels_among_many_rare_ones_are_a_category():
    trades = ["Baker", "Mason"] * 50 + [f"{a}{b}er" for a in "BCDFGHJKLM" for b in "abcdefghij"]
    assert evo.load(table(trade=trades), "y").roles["trade"] == "category"
