"""Time and peak memory of default `tune` as tables grow: python -m benchmarks.large_tables [ROWS]

Each size runs in a fresh process. The time is the whole call, with its imports and baselines; the
memory is the whole process, with the caller's own DataFrame.
"""

import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import psutil

import evo_lib as evo


def invented_table(rows):
    """80 numbers and 4 categories of 5 values, so 100 encoded inputs, and a noisy curved rule."""
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(80, rows)), rng.integers(5, size=(4, rows))
    signal = numbers[0] * numbers[1] + np.sin(2 * numbers[2]) + (codes[0] == 1) * numbers[3]
    signal += numbers[4:20].sum(0) / 4 + rng.normal(size=rows) / 2
    frame = pd.DataFrame(numbers.T, copy=False).add_prefix("number ")
    for position, column in enumerate(codes):
        frame[f"category {position}"] = pd.Categorical.from_codes(column, list("abcde"))
    return frame.assign(answer=np.where(signal > 0, "yes", "no"))


def measure(rows):
    process, peak = psutil.Process(), [0]

    def watch_memory():
        while True:
            peak[0] = max(peak[0], process.memory_info().rss)
            time.sleep(0.02)

    threading.Thread(target=watch_memory, daemon=True).start()
    frame = invented_table(rows)
    started = time.perf_counter()
    data = evo.load(frame, "answer")
    loaded, cpu = time.perf_counter(), time.process_time()
    result = evo.tune(data, progress=False)
    return {
        "load seconds": loaded - started,
        "tune seconds": time.perf_counter() - loaded,
        "tune CPU seconds": time.process_time() - cpu,
        "peak MB": peak[0] / 1e6,
        "trials": len(result.search.history),
        **result.scores["score"].add_suffix(" accuracy"),
    }


def main():
    evo.tune(evo.people(), budget=1, progress=False)  # compiles the trainer, once per machine
    table = {}
    for rows in map(int, sys.argv[1:] or (1_000, 50_000, 500_000)):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            table[f"{rows:,} rows"] = fresh.submit(measure, rows).result()
    print(pd.DataFrame(table).to_markdown(floatfmt=".4g"))


if __name__ == "__main__":
    main()
