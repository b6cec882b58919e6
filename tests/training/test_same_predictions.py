"""One schema: a saved model answers alike for a frame, its CSV file and its workbook."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import evo_lib as evo

ROWS = 40


def moments(rng, unit):
    return pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), unit))


COLUMNS = {
    "amount": lambda rng: rng.normal(0, 500, ROWS).round(2),
    "three digits": lambda rng: rng.choice([1.125, 2.375, 100, 25], ROWS),
    "count": lambda rng: rng.integers(0, 5000, ROWS),
    "coded": lambda rng: np.where(np.arange(ROWS) % 5, rng.integers(1, 30, ROWS), -999),
    "grade": lambda rng: rng.choice([1.0, 2.5, 10.0], ROWS),
    "town": lambda rng: rng.choice(
        ["Köln", "köln", "New York", "a, b; c", 'say "hi"', "None"], ROWS
    ),
    "version": lambda rng: rng.choice(["3.1", "3.10", "beta", "mW", "MW"], ROWS),
    "zip": lambda rng: rng.choice(["00501", "10001", "02134"], ROWS),
    "member": lambda rng: rng.random(ROWS) < 0.5,
    "level": lambda rng: pd.Categorical(rng.integers(3, size=ROWS)),
    "day": lambda rng: moments(rng, "D"),
    "term": lambda rng: pd.to_datetime(rng.choice(["2024-01-02", "2024-03-14"], ROWS)),
    "moment": lambda rng: moments(rng, "h"),
    "wait": lambda rng: pd.to_timedelta(rng.integers(5, 4000, ROWS), "min"),
    "start": lambda rng: moments(rng, "min").dt.time,
}
TARGETS = {
    "words": lambda rng: rng.permutation(np.resize(["no", "yes"], ROWS)),
    "codes": lambda rng: rng.permutation(np.resize([1, 2, 3], ROWS)),
    "values": lambda rng: rng.normal(size=ROWS).round(4),
}


@settings(max_examples=12, phases=[Phase.generate])
@given(
    seed=st.integers(0, 999),
    names=st.lists(st.sampled_from(sorted(COLUMNS)), min_size=1, max_size=5, unique=True),
    target=st.sampled_from(sorted(TARGETS)),
    blanks=st.booleans(),
    role=st.sampled_from([None, "category", "ignored"]),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (";", ".")]),
    dayfirst=st.booleans(),
    options=st.sampled_from([{}, {"match_case": True}, {"missing": ["None", 25]}, {"text": 1}]),
    trained_on=st.sampled_from(["frame", "csv", "workbook"]),
)
def test_a_saved_model_answers_alike_for_every_form_of_a_table(
    tmp_path_factory, seed, names, target, blanks, role, dialect, dayfirst, options, trained_on
):
    rng, (separator, decimal) = np.random.default_rng(seed), dialect
    frame = pd.DataFrame({"x": rng.normal(size=ROWS).round(4)})
    for name in names:
        frame[name] = pd.Series(COLUMNS[name](rng)).mask(blanks & (rng.random(ROWS) < 0.15))
    frame["y"] = TARGETS[target](rng)
    order = "%d/%m/%Y %H:%M" if dayfirst else "%m/%d/%Y %H:%M"
    text = frame.to_csv(index=False, sep=separator, decimal=decimal, date_format=order)
    frame.to_excel(workbook := io.BytesIO(), index=False)
    forms = {"frame": frame, "csv": text.encode(), "workbook": workbook.getvalue()}
    if trained_on == "workbook" and "wait" in names:  # pandas saves durations as bare numbers
        trained_on = "frame"
    if trained_on == "csv":
        options = options | {"decimal": decimal, "dayfirst": dayfirst}

    roles = {names[0]: role} if role else {}
    data = evo.load(forms[trained_on], "y", roles=roles, **options)
    model = evo.NetworkObjective(data, folds=1).fit({"epochs": 3})
    saved = evo.load_model(model.save(tmp_path_factory.getbasetemp() / "model.npz"))
    with warnings.catch_warnings(action="ignore"):
        expected = model.encode(frame)
        np.testing.assert_array_equal(model.encode(data.train), expected[data.train.index])
        for form, rows in forms.items():
            np.testing.assert_allclose(saved.encode(rows), expected, atol=1e-5, err_msg=form)
        assert saved.predict(forms["csv"]).tolist() == pytest.approx(model.predict(frame).tolist())
    pd.testing.assert_frame_equal(saved.scores(forms["csv"]), model.scores(frame), atol=1e-4)


def fitted(rows, target="y", **options):
    return evo.NetworkObjective(evo.load(rows, target, **options), folds=1).fit({"epochs": 30})


SHOPS = pd.DataFrame({"shop": ["ann", "bob"] * 20, "a": np.arange(40) / 4, "y": [0, 0, 1, 1] * 10})


@pytest.mark.filterwarnings("error")
def test_rows_unlike_any_in_training_are_counted_in_a_warning():
    model = fitted(SHOPS)
    model.predict(SHOPS.assign(shop=SHOPS.shop.str.upper().mask(SHOPS.a < 1)))
    with pytest.warns(UserWarning, match="'shop' has 3 cells with a label.*'cyd'"):
        model.predict(SHOPS[:3].assign(shop="cyd"))
    with pytest.warns(UserWarning, match="'a' has 1 cell far outside.*clipped"):
        model.predict_proba(SHOPS[:2].assign(a=[5000, 12]))


def test_a_file_gets_a_prediction_for_each_row_of_read_table_and_a_warning_for_the_rest():
    content = b"Spring\nshop,a\n,cm\nann,1.5\n,\nbob,\nann,2\nbob,3\nTotal,\n"
    with pytest.warns(UserWarning, match="line 1, 3, 5, 9"):
        assert fitted(SHOPS).predict(content).index.equals(evo.read_table(content).index)


def test_a_time_without_a_zone_is_in_the_zone_of_training():
    clock = moments(np.random.default_rng(0), "h") + pd.Timedelta(
        days=70
    )  # spans a change to summer
    rows = SHOPS.assign(t=clock.dt.tz_localize("Europe/Berlin", nonexistent="shift_forward"))
    model = fitted(rows)
    for same in (rows.t.dt.tz_localize(None), rows.t.dt.tz_convert("UTC"), rows.t.astype(str)):
        np.testing.assert_array_equal(model.encode(rows.assign(t=same)), model.encode(rows))


def test_numbers_as_names_are_matched_as_names():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)))
    model, expected = fitted(frame[[1, 0, 2, 3]], 3), frame[[1, 0, 2]]
    for rows in (frame, frame.to_csv(index=False).encode(), expected.to_numpy()):
        np.testing.assert_allclose(model.encode(rows), model.encode(expected), atol=1e-6)


@pytest.mark.parametrize(
    ("top", "separator", "options"),
    [
        ("shop:a:y\n", ":", {"separator": ":"}),
        ("".join(f"ann,{n},{n}\n" for n in range(4)) + "shop,a,y\n", ",", {"skip": 4}),
        ("1,2,3\n", ",", {"header": True}),
    ],
)
def test_options_that_the_training_file_needed_hold_for_it_again(top, separator, options):
    content = (top + SHOPS.to_csv(index=False, header=False, sep=separator)).encode()
    model, frame = fitted(content, 2, **options), evo.read_table(content, **options)
    with warnings.catch_warnings(action="ignore"):
        assert model.predict(content).equals(model.predict(frame))


@pytest.mark.filterwarnings("error")
def test_missing_words_among_numbered_labels_are_missing_again():
    rows = SHOPS.assign(y=SHOPS.y.mask(SHOPS.index == 3), shop_id=[1, 2, 3, None] * 10)
    content = rows.to_csv(index=False, na_rep="NA").encode()
    model = fitted(content)
    assert model.predict(content).equals(model.predict(rows))
    pd.testing.assert_frame_equal(model.scores(content), model.scores(rows))
