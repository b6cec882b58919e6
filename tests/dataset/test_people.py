import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evo_lib as evo
from evo_lib.dataset.encoding import Encoder
from evo_lib.dataset.people import BUNDLED_SEED, NOISE, draw_people


def test_the_bundled_rows_come_from_the_generator():
    data = evo.people()
    assert (len(data.train), len(data.test), data.target, data.task) == (200, 40, "sex", "binary")
    assert pd.concat([data.train, data.test], ignore_index=True).equals(
        draw_people(240, BUNDLED_SEED)
    )
    assert "invented" in data._repr_html_()


def test_the_rule_reaches_the_best_accuracy():
    rows = draw_people(100_000)
    is_usual = (rows.income - 35_000 - 700 * (rows.age - 18)).abs() < 9_000
    right = (is_usual != (rows.politics == "conservative")) == (rows.sex == "F")
    assert right.mean() == pytest.approx(1 - NOISE, abs=0.002)


def test_the_task_is_worth_searching():
    data, fresh = evo.people(), draw_people(4000, seed=5)
    objective, encoder = evo.NetworkObjective(data), Encoder.fit(data)
    search = evo.Search(evo.CLASSIC_SPACE, objective, evo.RandomSearch()).run(40, progress=False)

    def accuracy(trial):
        return np.mean(objective.fit(trial.params).predict(fresh) == fresh.sex)

    linear = LogisticRegression().fit(encoder.inputs(data.train), data.train.sex)
    accuracies = [accuracy(trial) for trial in search.history if not trial.failed]
    assert accuracy(search.best) > linear.score(encoder.inputs(fresh), fresh.sex) + 0.05
    assert np.median(accuracies) < max(accuracies) - 0.04


def test_people_needs_no_slow_import():
    program = "import sys, evo_lib; evo_lib.people().folds(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"sklearn", "torch", "scipy", "bs4"}.isdisjoint(modules)


@pytest.mark.parametrize("rows", [0, 2.5, "9", 10**12])
def test_a_bad_number_of_rows_is_named(rows):
    with pytest.raises((TypeError, ValueError), match="rows must be"):
        draw_people(rows)
