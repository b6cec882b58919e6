"""Many independent jobs, spread over workers only where that pays."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from evo_lib import cores
from evo_lib.evolution.workers import Workers
from evo_lib.progress import progress_bar
from evo_lib.stopping import checkpoint

TRIAL_PERIOD = 0.5  # seconds of work from which the rest is estimated
WORTH_SPREADING = 5.0  # seconds; starting processes takes one or two
ROUNDS = 50  # batches for each worker: enough to end together, and too few for messages to matter


class Batch:
    """The function, applied to a list of jobs."""

    def __init__(self, function: Callable[[Any], Any], releases_gil: bool) -> None:
        self.function, self.releases_gil = function, releases_gil

    def __call__(self, jobs: Sequence[Any]) -> list[Any]:
        results = []
        for job in jobs:
            checkpoint()
            results.append(self.function(job))
        return results

    def can_travel(self) -> bool:
        import cloudpickle

        with suppress(Exception):  # each kind of object objects to pickling in its own way
            return self.releases_gil or bool(cloudpickle.dumps(self))
        return False


def run_jobs(batch: Batch, jobs: Sequence[Any], workers: Any, unit: str, progress: bool) -> list:
    """Each job's result, in order. With `workers=None`, long work moves to every core."""
    results: list[Any] = []
    with progress_bar(len(jobs), unit, progress) as report:
        started, may_move = time.monotonic(), cores.available() > 1
        while workers is None and len(results) < len(jobs):
            results += batch([jobs[len(results)]])
            report(len(results))
            spent, left = time.monotonic() - started, len(jobs) - len(results)
            is_long = spent > TRIAL_PERIOD and spent / len(results) * left > WORTH_SPREADING
            if is_long and may_move and left > 1 and (may_move := batch.can_travel()):
                workers = -1
        with Workers(batch, 1 if workers is None else workers) as pool:
            done = len(results)
            size = max(1, (len(jobs) - done) // (ROUNDS * pool.count))
            parts = [slice(at, at + size) for at in range(done, len(jobs), size)]
            results += [None] * (len(jobs) - done)
            for part, finished in pool.map(parts, jobs.__getitem__):
                results[part] = finished
                done += len(finished)
                report(done)
    return results
