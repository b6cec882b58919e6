"""The People table. Its rows are invented, and say nothing about real people."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evo_lib import checks, files
from evo_lib.dataset.loading import load
from evo_lib.dataset.table import Dataset

STATES = ("Michigan", "Nebraska", "Oklahoma")
POLITICS = ("conservative", "moderate", "liberal")
NOISE = 0.02  # the share of labels that break the rule
BUNDLED_SEED = 1729  # the CSV files hold draw_people(240, BUNDLED_SEED)


def people() -> Dataset:
    """The bundled People table: 200 training and 40 test rows, all invented.

    The task is to predict `sex` from `age`, `state`, `income` and `politics`.
    """
    train, test = (pd.read_csv(files.bundled(f"people_{part}.csv")) for part in ("train", "test"))
    data = load(train, "sex", test=test, name="People")
    return replace(data, notes=("The rows are invented: they say nothing about real people.",))


def draw_people(rows: int, seed: int = 0) -> pd.DataFrame:
    """Any number of fresh invented rows, from the generator that made the People table."""
    rows = checks.whole("rows", rows, 1, 10_000_000)
    rng = np.random.default_rng(checks.whole("seed", seed))
    age = rng.integers(18, 69, rows)
    state, politics = rng.integers(3, size=(2, rows))
    usual_income = 35_000 + 700 * (age - 18)
    income = usual_income + 100 * rng.integers(-150, 151, rows)
    # An arbitrary rule that no straight line can follow. The state plays no part in it.
    rule = (np.abs(income - usual_income) < 9_000) != (politics == 0)
    female = rule != (rng.random(rows) < NOISE)
    return pd.DataFrame(
        {
            "sex": np.where(female, "F", "M"),
            "age": age,
            "state": np.take(STATES, state),
            "income": income,
            "politics": np.take(POLITICS, politics),
        }
    )
