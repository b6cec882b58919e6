"""Many independent jobs, spread over workers only where that pays."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle

from evo_lib import cores
from evo_lib.experiments.toys import Toy
from evo_lib.progress import progress_bar
from evo_lib.running.objective import Objective, Traits
from evo_lib.running.workers import Workers
from evo_lib.stopping import checkpoint

TRIAL_PERIOD = 0.5  # seconds of work from which the rest is estimated
WORTH_SPREADING = 5.0  # seconds; starting processes takes one or two
PART_SECONDS = 0.2  # long enough for messages not to matter, and little to lose in a crash
ROUNDS = 50  # the fewest parts for each worker, so that they end together


@dataclass
class Batch:
    """The function, applied to a list of jobs."""

    function: Callable[[Any], Any]
    releases_gil: bool

    def __call__(self, jobs: Sequence[Any]) -> list[Any]:
        results = []
        for job in jobs:
            checkpoint()
            results.append(self.function(job))
        return results

    def can_travel(self) -> bool:
        try:
            return self.releases_gil or bool(cloudpickle.dumps(self))
        except Exception:  # each kind of object objects to pickling in its own way
            return False


def usual_workers(objective: Objective) -> int | None:
    """One, unless results surely stay the same wherever the objective runs.

    Another process lacks what was set inside a library, as by `torch.set_default_dtype`.
    """
    traits = Traits.of(objective)
    return None if traits.releases_gil or traits.recorded or isinstance(objective, Toy) else 1


def run_jobs(
    batch: Batch,
    jobs: Sequence[Any],
    keep: Callable[[Any, Any], object],
    workers: Any,
    unit: str,
    progress: bool,
) -> None:
    """Call `keep(job, result)` as jobs finish. With `workers=None`, long work gets every core."""
    started, done = time.monotonic(), 0

    def parts(first: int, count: int) -> Iterator[Sequence[Any]]:
        while first < len(jobs):
            size = 1
            if count > 1:
                done_in_a_part = PART_SECONDS * done / (time.monotonic() - started + PART_SECONDS)
                size = max(1, int(min(done_in_a_part, len(jobs) / ROUNDS) / count))
            yield jobs[first : first + size]
            first += size

    with progress_bar(len(jobs), unit, progress) as report:
        while workers is None and done < len(jobs):
            keep(jobs[done], *batch([jobs[done]]))
            done += 1
            report(done)
            spent, left = time.monotonic() - started, len(jobs) - done
            if left > 1 and spent > TRIAL_PERIOD and spent / done * left > WORTH_SPREADING:
                workers = -1 if cores.available() > 1 and batch.can_travel() else 1
        with Workers(batch, 1 if workers is None else workers) as pool:
            for part, results in pool.map(parts(done, pool.count)):
                for job, result in zip(part, results, strict=True):
                    keep(job, result)
                done += len(part)
                report(done)
