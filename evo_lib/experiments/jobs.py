"""Many independent jobs, spread over workers only where that pays."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from evo_lib import cores
from evo_lib.progress import progress_bar
from evo_lib.running.workers import Workers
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


def run_jobs(
    batch: Batch,
    jobs: Sequence[Any],
    workers: Any,
    unit: str,
    progress: bool,
    results: dict[int, Any] | None = None,
) -> list:
    """Each job's result, in order. With `workers=None`, long work moves to every core.

    `results` gets each one by its job's position as it comes; those already in it are not redone.
    """
    results = {} if results is None else results
    left = [at for at in range(len(jobs)) if at not in results]
    with progress_bar(len(jobs), unit, progress) as report:
        started, may_move, done = time.monotonic(), cores.available() > 1, 0
        while workers is None and done < len(left):
            (results[left[done]],) = batch([jobs[left[done]]])
            report(len(results))
            spent, done = time.monotonic() - started, done + 1
            is_long = spent > TRIAL_PERIOD and spent / done * (len(left) - done) > WORTH_SPREADING
            if is_long and may_move and done + 1 < len(left) and (may_move := batch.can_travel()):
                workers = -1
        with Workers(batch, 1 if workers is None else workers) as pool:
            size = max(1, (len(left) - done) // (ROUNDS * pool.count))
            parts = [left[at : at + size] for at in range(done, len(left), size)]
            for part, finished in pool.map(parts, lambda part: [jobs[at] for at in part]):
                results.update(zip(part, finished, strict=True))
                report(len(results))
    return [results[at] for at in range(len(jobs))]
