import json

import numpy as np
import pandas as pd
import pytest

import evo_lib as evo
from evo_lib.dataset.encoding import Encoder
from evo_lib.training.stored import restore_encoders, store_encoders

rng = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "y": np.resize(["no", "yes"], 60),
        "size": np.where(rng.random(60) < 0.2, np.nan, rng.normal(50, 9, 60).round(1)),
        "code": rng.choice(["1", "02", "None", "B"], 60),
        "member": rng.random(60) < 0.5,
        "Start Day": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(900, size=60), "D"),
    }
)


def fit(rows, **options):
    """An encoder of all the rows, as it comes back from a model's file."""
    encoder = Encoder.fit(evo.load(rows, 0, test=rows), **options)
    stored = json.loads(json.dumps(store_encoders([encoder]), allow_nan=False))
    return restore_encoders(stored | {"version": 2})[0]


def read(encoder, source):
    cells = encoder.schema.find(source, encoder.features, encoder.target)
    return encoder.schema.apply(cells, encoder.features)


def saved(rows, **options):
    return rows.to_csv(index=False, **options).encode()


@pytest.fixture(scope="module")
def encoder():
    return fit(ROWS)


def test_inputs_are_standardised_on_the_rows_fitted():
    data = evo.people()
    rows = data.folds()[0][0]
    inputs = Encoder.fit(data, rows).inputs(data.train)
    assert (inputs.shape, inputs.dtype, inputs.flags.c_contiguous) == ((200, 8), np.float32, True)
    assert inputs[rows, 0].mean() == pytest.approx(0, abs=1e-6)
    assert inputs[rows, 0].std() == pytest.approx(1)
    assert np.all(inputs[:, 1:4].sum(axis=1) == 1)


def test_the_same_cells_give_the_same_inputs_however_they_come(encoder):
    unlabelled = ROWS.drop(columns="y")
    for source in (
        ROWS.iloc[:, ::-1].assign(extra=1),
        ROWS.rename(columns={"size": " SIZE ", "Start Day": "start_day"}),
        ROWS.assign(code=" " + ROWS.code.str.lower(), member=ROWS.member.astype(int)),
        ROWS.astype(str),
        ROWS.astype("category"),
        ROWS.convert_dtypes(),
        ROWS.to_numpy(),
        ROWS.assign(code=ROWS.code.mask(ROWS.code == "None")),
        saved(unlabelled),
        saved(ROWS, header=False),
        saved(unlabelled, header=False, sep=";", decimal=",", date_format="%d/%m/%Y"),
    ):
        assert np.array_equal(encoder.inputs(source), encoder.inputs(ROWS))


@pytest.mark.parametrize("header", [True, False])
def test_a_file_of_one_row_reads_as_it_did_among_the_others(encoder, header):
    for row, expected in enumerate(encoder.inputs(ROWS)[:12]):
        assert np.array_equal(encoder.inputs(saved(ROWS[row : row + 1], header=header)), [expected])


def test_a_later_file_follows_the_conventions_of_the_first():
    european = saved(ROWS, sep=";", decimal=",", date_format="%d/%m/%Y")
    encoder = fit(european)
    for later in (b"1.234;B;True;01/02/2023", b"1234,B,True,01/02/2023"):
        row = read(encoder, later).iloc[0]
        assert (row["size"], row["Start Day"]) == (1234, pd.Timestamp("2023-02-01"))
    assert read(encoder, b"1.234,B,True,2023-02-01")["size"].item() == 1.234


def test_blanks_and_unseen_categories(encoder):
    rows = pd.DataFrame({"size": [None], "code": ["new"], "member": [None], "Start Day": [None]})
    size, is_blank, *categories = encoder.inputs(rows)[0, :8]
    assert (abs(size) < 0.3, is_blank, categories) == (True, 1, [0] * 6)
    assert np.isfinite(encoder.inputs(rows)).all()
    assert encoder.inputs(ROWS[:0]).shape == (0, encoder.width)


def test_the_index_is_kept(encoder):
    rows = ROWS.astype(str).set_axis(["a", "b"] * 30)
    assert read(encoder, rows).index.equals(rows.index)


def test_what_cannot_be_encoded_is_named(encoder):
    with pytest.raises(ValueError, match="lacks the column 'code'"):
        encoder.inputs(ROWS.drop(columns="code"))
    with pytest.raises(ValueError, match="'size' should hold numbers, but holds 'big'"):
        encoder.inputs(ROWS.assign(size="big"))
    with pytest.raises(ValueError, match="no header and 2 columns"):
        encoder.inputs(b"1,2\n4,3")
    with pytest.raises(ValueError, match=r"must match.*'maybe'"):
        encoder.targets(ROWS.assign(y="maybe"))


def test_a_word_that_stood_for_a_blank_in_training_still_does():
    rows = ROWS.assign(
        size=ROWS["size"]
        .astype(object)
        .fillna("not taken")
        .iloc[:]
        .where(ROWS.index < 9, ROWS["size"])
    )
    assert (rows["size"] == "not taken").any()
    assert np.array_equal(fit(rows).inputs(rows), fit(ROWS).inputs(ROWS))


def test_one_wild_number_neither_dominates_nor_flattens_the_rest():
    rows = ROWS.assign(size=[*np.linspace(0, 1, 59), 1e9])
    sizes = fit(rows).inputs(rows)[:, 0]
    assert np.abs(sizes).max() < 12
    assert np.ptp(sizes[:59]) > 0.5
    later = fit(ROWS).inputs(ROWS[:3].assign(size=[1e300, -1e300, np.inf]))
    assert np.abs(later).max() < 12


def test_a_date_tells_the_weekday_and_the_season(encoder):
    days = pd.to_datetime(["2022-03-01", "2022-03-08", "2023-03-01"])
    trend, *waves = encoder.inputs(ROWS[:3].assign(**{"Start Day": days}))[:, -5:].T
    weekday, season = np.array(waves[:2]).T, np.array(waves[2:]).T
    assert trend[0] < trend[1] < trend[2]
    assert weekday[0] == pytest.approx(weekday[1], abs=1e-5)
    assert season[0] == pytest.approx(season[2], abs=0.01)


def test_bins_add_centred_ramps():
    rows = pd.DataFrame({"y": ["a", "b"] * 20 + ["a"], "x": np.arange(41) / 2})
    ramps = fit(rows, bins=4).inputs(rows)[:, 1:]
    assert ramps.mean(axis=0) == pytest.approx([0] * 4, abs=1e-6)
    assert ramps[15] - ramps[0] == pytest.approx([1, 0.5, 0, 0])


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([" no", " Yes"]),
        pd.Series(["1", "02", "10"]),
        pd.Series([True, False]),
        pd.Series([1.0, 2.0]),
        pd.Series([3, -1, 7], dtype="int8"),
        pd.Series([0, 1], dtype="Int64"),
        pd.Series(["a", 1], dtype=object),
        pd.Series(pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True)),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_the_users_own_labels_come_back(labels):
    rows = ROWS.assign(y=labels.array.take(np.arange(60) % len(labels)))
    encoder = fit(rows)
    pd.testing.assert_series_equal(
        pd.Series(encoder.decode(encoder.targets(rows)), name="y"), rows.y
    )
    assert np.array_equal(encoder.targets(saved(rows)), encoder.targets(rows))


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_the_users_own_units_come_back(unit):
    rows = ROWS.assign(y=np.linspace(1, 2, 60) * unit)
    encoder = fit(rows)
    assert encoder.targets(rows).std() == pytest.approx(1)
    assert encoder.decode(encoder.targets(rows)) == pytest.approx(rows.y.to_numpy(), 1e-6, 0)
