"""How quick are comparisons, what does a second worker give, and how often is a difference false?

python -m benchmarks.experiments
"""

import itertools
import time
from functools import partial

import numpy as np
import pandas as pd

import evo_lib as evo
from evo_lib.experiments.significance import holm, rank_sum, signed_rank

SPACE = evo.CLASSIC_SPACE
PLAIN = [evo.RandomSearch(), evo.HillClimb(), evo.SteadyState(), evo.Generational()]
CELLS = {"population_size": [2, 4, 8, 12, 20, 30], "mutation_rate": [0.05, 0.1, 0.2, 0.4, 0.7, 1]}


def seconds(work, **options):
    started = time.perf_counter()
    work(progress=False, **options)
    return time.perf_counter() - started


def busy(cpu_seconds, params):
    """An objective that computes in pure Python, so threads would not help it."""
    end = time.thread_time() + cpu_seconds
    while time.thread_time() < end:
        sum(range(200))
    return params["learning_rate"]


def speed(landscape):
    compare, narrow = partial(evo.compare, objective=landscape), SPACE.narrow(optimizer=["adam"])
    works = {
        "30 seeds x 60 trials": partial(compare, SPACE, strategies=PLAIN[2:3], budget=60),
        "the same, narrowed": partial(compare, narrow, strategies=PLAIN[2:3], budget=60),
        "4 strategies x 30 seeds x 100 trials": partial(compare, SPACE, strategies=PLAIN),
        "6 x 6 sweep, 30 seeds x 60 trials": partial(
            evo.sweep, SPACE, landscape, PLAIN[2], **CELLS
        ),
    }
    return pd.DataFrame({"seconds": {name: seconds(work) for name, work in works.items()}})


def two_workers(landscape):
    def search(**options):
        evo.Search(SPACE, partial(busy, 0.1), evo.Generational()).run(40, **options)

    small = SPACE.narrow(width=[2], batch_size=[1])
    works = {
        "comparison, 4 x 100 seeds": partial(evo.compare, SPACE, landscape, PLAIN, seeds=100),
        "landscape, 400 x 10 ms": partial(evo.Landscape.record, small, partial(busy, 0.01)),
        "generational search, 40 x 100 ms": search,
    }
    start = seconds(partial(evo.compare, SPACE, landscape, PLAIN, seeds=2, budget=2), workers=2)
    rows = {name: [seconds(work, workers=n) for n in (1, 2)] for name, work in works.items()}
    print(f"Starting two workers takes {start:.2f} s, once a session; the table leaves it out.\n")
    frame = pd.DataFrame.from_dict(rows, "index", columns=["s, 1 worker", "s, 2 workers"])
    return frame.assign(gain=frame.iloc[:, 0] / frame.iloc[:, 1])


def false_alarms(landscape, repeats=2000):
    """Copies of one strategy, each on 30 other seeds, drawn again and again from a large pool."""
    pool = evo.compare(SPACE, landscape, [evo.SteadyState()], 3000, budget=22, progress=False)
    rng, [finals], rates = np.random.default_rng(0), pool.finals.values(), {}
    for copies, test in itertools.product((2, 4), (signed_rank, rank_sum)):
        claims = 0
        for _ in range(repeats):
            groups = rng.choice(finals, (copies, 30), replace=False)
            p_values = [test(*pair)[1] for pair in itertools.combinations(groups, 2)]
            claims += holm(p_values, len(p_values)).min() <= 0.05
        rates[f"{test.__name__}, {copies} copies, {repeats:,} comparisons"] = claims / repeats
    return pd.DataFrame({"claims a difference at the 5% level": rates})


def main():
    landscape = evo.people_landscape()
    # Workers first, so that nothing else has started them.
    for table in two_workers, speed, false_alarms:
        print(table(landscape).round(3).to_markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
