"""How often 95% intervals hold the true score: python -m benchmarks.intervals [TABLES]

Each simulated test set has a fixed predictor and noise of one kind. The truth is the score on two
million such rows.
"""

import sys

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from evo_lib.training import metrics
from evo_lib.training.intervals import Bootstrap


def independent(rng, rows):
    return rng.normal(size=rows)


def grouped(rng, rows):
    return 0.95 * np.repeat(rng.normal(size=rows // 5), 5) + 0.31 * rng.normal(size=rows)


def series(rng, rows):
    return lfilter([0.436], [1, -0.9], rng.normal(size=rows + 200))[200:]


# The signal, the noise, and the test rows with the column that relates them.
CASES = {
    "100 independent rows": (independent, independent, {"row": range(100)}),
    "40 groups of 5": (grouped, grouped, {"group": np.arange(200) // 5}),
    "a series of 120, correlation 0.9": (series, series, {"time": range(120)}),
    "100 rows, Student's t(5)": (independent, lambda r, n: r.standard_t(5, n), {"row": range(100)}),
    "100 rows, Student's t(3)": (independent, lambda r, n: r.standard_t(3, n), {"row": range(100)}),
    "100 rows, lognormal": (
        independent,
        lambda r, n: r.lognormal(size=n) - 1.6,
        {"row": range(100)},
    ),
}


def coverage(case, tables):
    """For each measure, the share of intervals that hold the truth."""
    signal, noise, columns = CASES[case]
    rng, rows = np.random.default_rng(0), pd.DataFrame(columns)
    bootstrap = Bootstrap(rows, "group", "time")

    def draw(count):
        known = 1.5 * signal(rng, count)
        value, chance = known + noise(rng, count), 1 / (1 + np.exp(-1.7 * known))
        return (value, known), (value > 0, np.column_stack([1 - chance, chance]))

    values, classes = draw(2_000_000)
    truth = metrics.measure(metrics.VALUE_MEASURES, *values)
    truth = pd.Series(truth | metrics.measure(metrics.CLASS_MEASURES, *classes))
    found = (pd.concat([bootstrap.scores(*one) for one in draw(len(rows))]) for _ in range(tables))
    return pd.DataFrame([truth.between(one["low"], one["high"]) for one in found]).mean()


def main():
    tables = int(sys.argv[1]) if sys.argv[1:] else 500
    print(
        pd.DataFrame({case: coverage(case, tables) for case in CASES}).T.to_markdown(floatfmt=".1%")
    )


if __name__ == "__main__":
    main()
