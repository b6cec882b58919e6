"""Evaluating every setting of a space, with notes from which the work goes on after a crash."""

import json
import math
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from evo_lib import files
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial, as_metrics
from evo_lib.experiments import grid
from evo_lib.experiments.jobs import Batch, run_jobs, usual_workers
from evo_lib.running import sameness
from evo_lib.running.digests import digest
from evo_lib.running.evaluation import Evaluation, Job
from evo_lib.running.objective import Objective, Traits

MOST_CANDIDATES = 1000  # recorded settings, of which one is evaluated again to check the objective
NOTES_VERSION = 1
Rungs = list[dict[str, float]]  # the metrics of one training: once, or after each number of epochs


def record(
    space: Space,
    objective: Objective,
    notes: Path | None,
    check: bool,
    workers: Any,
    progress: bool,
) -> dict[str, np.ndarray]:
    """An array for each metric that is a number. NaN marks a failed or forbidden setting."""
    grid.check_size(space)
    evaluation, traits = Evaluation(objective), Traits.of(objective)
    # One training may give the results for all the values of "epochs", like rungs of a ladder.
    is_plain = not (space.conditional or space.constraints)
    ladder = traits.along_epochs if is_plain and "epochs" in space else None
    epochs = grid.values_of(space["epochs"]) if ladder else []
    starts = space.narrow(epochs=epochs[-1:]) if epochs else space
    numbers = grid.stand_ins(starts)
    finished: dict[int, Rungs] = {grid.FORBIDDEN: [{} for _ in epochs or [0]]}
    if notes is not None:
        plan = {"version": NOTES_VERSION, "space": digest(space.describe()), "ladder": bool(epochs)}
        finished |= _resume(notes, plan, starts, objective, check)
    jobs = [number for number in np.unique(numbers).tolist() if number not in finished]

    def evaluate(number: int) -> Rungs:
        params = starts.decode(_genome(starts, number))
        results = ladder(params, epochs) if ladder else [evaluation(Job(params)).metrics]
        return [_only_numbers(as_metrics(result)) for result in results]

    with Path(notes or os.devnull).open("ab", buffering=0) as file:

        def keep(number: int, rungs: Rungs) -> None:
            finished[number] = rungs
            if notes is not None:
                file.write(_line([number, rungs]))

        workers = usual_workers(objective) if workers is None else workers
        run_jobs(Batch(evaluate, traits.releases_gil), jobs, keep, workers, "setting", progress)
    rows = [row for number in numbers.ravel().tolist() for row in finished[number]]
    metrics = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        table = np.array([row.get(name, math.nan) for row in rows]).reshape(*starts.sizes, -1)
        if epochs:
            table = table.swapaxes(space.names.index("epochs"), -1)
        metrics[name] = table[..., 0]
    return metrics


def _only_numbers(metrics: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if isinstance(value, int | float)}


def _genome(space: Space, number: int) -> Genome:
    return tuple(map(int, np.unravel_index(number, space.sizes)))


def _line(record: Any) -> bytes:
    """The line begins with a line end, so that it never joins one that a crash has torn."""
    text = json.dumps(record).encode()
    return b"\n%08x %s" % (zlib.crc32(text), text)


def _intact_records(notes: Path) -> list[Any]:
    records = []
    for line in notes.read_bytes().split(b"\n"):
        checksum, _, text = line.partition(b" ")
        if text and checksum == b"%08x" % zlib.crc32(text):
            records.append(json.loads(text))
    return records


def _resume(
    notes: Path, plan: dict[str, Any], space: Space, objective: Objective, check: bool
) -> dict[int, Rungs]:
    """What an earlier call finished. A damaged line is left out, and its setting is done again."""
    records = _intact_records(notes) if notes.exists() else []
    if len(records) < 2 or not isinstance(records[0], dict):
        header = {"plan": plan, "objective": sameness.identify(objective)}
        files.write_atomically(notes, _line(header))
        return {}
    header, finished = records[0], dict(records[1:])
    source, way_on = repr(str(notes)), "Delete that file, or record to another path."
    if header["plan"] != plan:
        raise ValueError(f"{source} is an unfinished recording of other settings. {way_on}")
    if check:
        trials = []
        for number in list(finished)[-MOST_CANDIDATES:]:
            genome = _genome(space, number)
            trials.append(Trial(number, 0, space.decode(genome), genome))
            trials[-1].finish(finished[number][-1])
        sameness.refuse_other(objective, header["objective"], trials, source, way_on)
    return finished
