"""CPU seconds of reading, loading and predicting as tables grow: python -m benchmarks.reading

pandas' own reader is timed beside them. To compare with another version of evo_lib, run this file
with that version on PYTHONPATH.
"""

import io
import sys
import time
import warnings

import numpy as np
import pandas as pd

import evo_lib as evo


def clean(rows, rng):
    """20 measurements and a label."""
    frame = pd.DataFrame(rng.normal(size=(rows, 20)).round(4)).add_prefix("x")
    return frame.assign(y=np.where(frame.x0 > 0, "yes", "no"))


def orders(rows, rng):
    """An id, a recurring id, a moment, a day, two labels and three numbers, one with blanks."""
    moments = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**8, size=rows), "s")
    columns = {
        "order": [f"ord-{number:08x}" for number in rng.permutation(rows)],
        "customer_id": [f"C{number}" for number in rng.integers(rows // 5, size=rows)],
        "placed": moments,
        "due": (moments + pd.Timedelta(days=9)).strftime("%d/%m/%Y"),
        "shop": rng.choice(["North", "South", "New Town"], rows),
        "price": rng.lognormal(3, 1, rows).round(2),
        "items": rng.integers(1, 9, rows),
        "weight": np.where(rng.random(rows) < 0.1, np.nan, rng.random(rows).round(3)),
        "y": rng.choice(["yes", "no"], rows),
    }
    return pd.DataFrame(columns)


def wide(rows, rng):
    """A tenth as many columns as the other tables have rows, and 100 rows."""
    frame = pd.DataFrame(rng.normal(size=(100, min(rows // 10, 9000))).round(4)).add_prefix("x")
    return frame.assign(y=np.where(frame.x0 > 0, "yes", "no"))


def seconds(work, repeats):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def measure(content, repeats):
    model = evo.NetworkObjective(evo.load(content, "y"), 1).fit({"epochs": 1, "batch_size": 256})
    return {
        "pandas": seconds(lambda: pd.read_csv(io.BytesIO(content)), repeats),
        "read_table": seconds(lambda: evo.read_table(content), repeats),
        "load": seconds(lambda: evo.load(content, "y"), repeats),
        "predict": seconds(lambda: model.predict(content), repeats),
    }


def main():
    warnings.simplefilter("ignore")
    table = {}
    for rows in map(int, sys.argv[1:] or (1_000, 10_000, 100_000, 1_000_000)):
        for make in (clean, orders, wide) if rows <= 100_000 else (orders,):
            content = make(rows, np.random.default_rng(0)).to_csv(index=False).encode()
            table[f"{make.__name__}, {rows:,}"] = measure(content, 5 if rows <= 10_000 else 1)
    print(pd.DataFrame(table).T.to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    main()
