import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as reference

from benchmarks.intervals import coverage
from evo_lib.training import metrics
from evo_lib.training.intervals import Bootstrap


def scores(truth, predictions, **related):
    rows = pd.DataFrame(related, range(len(truth)))
    return Bootstrap(rows, "group", "time").scores(truth, predictions)


def guesses(rng, rows, classes):
    truth = rng.permutation(np.arange(rows) % classes)
    odds = rng.integers(1, 4, (rows, classes)) + (truth[:, None] == range(classes))  # many ties
    return truth, odds / odds.sum(1, keepdims=True)


@given(st.integers(0, 99), st.integers(5, 60), st.integers(2, 5))
def test_measures_of_classes_equal_scikit_learns(seed, rows, classes):
    truth, chances = guesses(np.random.default_rng(seed), rows, classes)
    decided, score = metrics.decide(chances), chances[:, 1] if classes == 2 else chances
    average = "binary" if classes == 2 else "macro"
    # scikit-learn 1.6 has this score for two classes only. For more, it is the sum over them.
    briers = [reference.brier_score_loss(truth == one, chances[:, one]) for one in range(classes)]
    expected = [
        reference.accuracy_score(truth, decided),
        reference.balanced_accuracy_score(truth, decided),
        *reference.precision_recall_fscore_support(
            truth, decided, average=average, zero_division=0
        )[:3],
        reference.roc_auc_score(truth, score, multi_class="ovr"),
        reference.log_loss(truth, chances),
        briers[1] if classes == 2 else sum(briers),
    ]
    found = metrics.measure(metrics.CLASS_MEASURES, truth, chances)
    assert list(found.values()) == pytest.approx(expected)


def test_measures_of_values_equal_scikit_learns():
    pair = np.random.default_rng(0).normal(size=(2, 30))
    assert scores(*pair)["score"].to_dict() == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(*pair),
            "mae": reference.mean_absolute_error(*pair),
            "r2": reference.r2_score(*pair),
        }
    )


def test_class_one_wins_at_one_half():
    assert metrics.decide(np.array([[0.5, 0.5], [0.51, 0.49]])).tolist() == [1, 0]


@pytest.mark.filterwarnings("error")
def test_undefined_measures_are_zero_or_nan_without_a_warning():
    found = scores([0, 0], [[1, 0], [1, 0]])["score"]
    assert found[["accuracy", "precision", "recall", "f1"]].tolist() == [1, 0, 0, 0]
    assert np.isnan(found["auc"])
    assert np.isnan(scores([2.0], [1.0]).loc["r2", "score"])


@pytest.mark.filterwarnings("error")
def test_huge_values_do_not_overflow():
    pair = np.random.default_rng(0).normal(size=(2, 30))
    expected = scores(*pair)["score"] * [1e200, 1e200, 1]
    np.testing.assert_allclose(scores(*pair * 1e200)["score"], expected)


def test_a_perfect_score_on_few_rows_is_not_certain():
    truth = np.arange(20) % 2
    table = scores(truth, np.eye(2)[truth])
    assert (table["low"][:6] < 0.85).all()
    assert table["high"][:6].tolist() == [1] * 6
    expected = binomtest(20, 20).proportion_ci(method="wilson").low
    assert table.loc["accuracy", "low"] == pytest.approx(expected)


def test_intervals_cover_the_true_scores():
    rng = np.random.default_rng(0)
    truth, chances = guesses(rng, 20_000, 2)
    whole = scores(truth, chances)
    tables = [scores(truth[at : at + 100], chances[at : at + 100]) for at in range(0, 8000, 100)]
    covered = np.mean([whole["score"].between(t["low"], t["high"]) for t in tables], axis=0)
    assert covered.min() > 0.87
    # Many rows take a shortcut, and its intervals must be narrower by the root of the rows.
    widths = np.mean([t["high"] - t["low"] for t in tables], axis=0)
    np.testing.assert_allclose((whole["high"] - whole["low"]) * 200**0.5, widths, rtol=0.25)


@pytest.mark.parametrize("case", ["40 groups of 5", "a series of 120, correlation 0.9"])
def test_intervals_of_related_rows_cover_the_true_scores(case):
    assert coverage(case, 60).min() >= 0.85


def test_precision_is_as_uncertain_as_its_few_positive_answers():
    truth, claimed = np.arange(1000) < 200, np.arange(1000) < 5
    expected = binomtest(5, 5).proportion_ci(method="wilson").low
    found = scores(truth, np.eye(2)[claimed.astype(int)])
    assert found.at["precision", "low"] == pytest.approx(expected)
