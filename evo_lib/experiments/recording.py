"""Evaluating every setting of a space, with notes from which the work goes on after a crash."""

import json
import math
import os
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evo_lib import checks, files
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial, as_metrics
from evo_lib.experiments.jobs import Batch, run_jobs
from evo_lib.running import sameness
from evo_lib.running.digests import digest
from evo_lib.running.evaluation import Evaluation, Job
from evo_lib.running.objective import Objective, Traits

MOST_SETTINGS = 2_000_000
MOST_CANDIDATES = 1000  # recorded settings, of which one is evaluated again to check the objective
NOTES_VERSION = 1
Rungs = list[dict[str, float]]  # the metrics of one training: once, or after each number of epochs


def listed(space: Space) -> Space:
    """The space, if its settings can be listed."""
    for name, fine in zip(space.names, space.fine, strict=True):
        if fine:
            raise ValueError(
                f"A landscape holds every setting, and gene {name!r} is {space[name]}. "
                f"List some of its values, as in space.narrow({name}=[...])."
            )
    if space.conditional or space.constraints:  # then its genomes are looked at one by one
        checks.whole("the number of settings in space", math.prod(space.sizes), 1, MOST_SETTINGS)
    return space


def stand_ins(space: Space) -> np.ndarray:
    """For each genome, the number of the first with the same setting, or -1 if it is forbidden."""
    if not space.conditional and not space.constraints:
        return np.arange(math.prod(space.sizes)).reshape(space.sizes)
    first: dict[Any, int] = {}
    numbers = [
        first.setdefault(space.setting(genome), number) if space.allows(genome) else -1
        for number, genome in enumerate(space.genomes())
    ]
    return np.reshape(numbers, space.sizes)


def record(
    space: Space,
    objective: Objective,
    notes: Path | None,
    check: bool,
    workers: Any,
    progress: bool,
) -> dict[str, np.ndarray]:
    """An array for each metric that is a number. NaN marks a failed or forbidden setting."""
    checks.whole("the number of settings in space", math.prod(space.sizes), 1, MOST_SETTINGS)
    epochs = _ladder(space, objective)
    starts = space.narrow(epochs=epochs[-1:]) if epochs else space
    numbers = stand_ins(starts)
    finished: dict[int, Rungs] = {-1: [{} for _ in epochs or [0]]}
    if notes is not None:
        plan = {"version": NOTES_VERSION, "space": digest(space.describe()), "ladder": bool(epochs)}
        finished |= _resume(notes, plan, starts, objective, check)
    jobs = [number for number in np.unique(numbers).tolist() if number not in finished]
    traits = Traits.of(objective)
    evaluate = partial(_evaluate, Evaluation(objective), traits, starts, epochs)
    with Path(notes or os.devnull).open("ab", buffering=0) as file:

        def keep(number: int, rungs: Rungs) -> None:
            finished[number] = rungs
            if notes is not None:
                file.write(_line([number, rungs]))

        batch = Batch(evaluate, traits.releases_gil)
        run_jobs(batch, jobs, keep, workers, "setting", progress)
    rows = [row for number in numbers.ravel().tolist() for row in finished[number]]
    metrics = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        table = np.array([row.get(name, math.nan) for row in rows]).reshape(*starts.sizes, -1)
        if epochs:
            table = table.swapaxes(space.names.index("epochs"), -1)
        metrics[name] = table[..., 0]
    return metrics


def _ladder(space: Space, objective: Objective) -> list[int]:
    """The values of "epochs", if one training can give the results of them all."""
    is_plain = not (space.conditional or space.constraints)
    if is_plain and "epochs" in space and Traits.of(objective).along_epochs:
        return [space["epochs"][at] for at in range(len(space["epochs"]))]
    return []


def _evaluate(
    evaluation: Evaluation, traits: Traits, space: Space, epochs: list[int], number: int
) -> Rungs:
    params = space.decode(_genome(space, number))
    if epochs and traits.along_epochs:
        results = list(map(as_metrics, traits.along_epochs(params, epochs)))
    else:
        results = [evaluation(Job(params)).metrics]
    return [{name: v for name, v in row.items() if isinstance(v, int | float)} for row in results]


def _genome(space: Space, number: int) -> Genome:
    return tuple(map(int, np.unravel_index(number, space.sizes)))


def _line(record: Any) -> bytes:
    """The line begins with a line end, so that it never joins one that a crash has torn."""
    text = json.dumps(record).encode()
    return b"\n%08x %s" % (zlib.crc32(text), text)


def _resume(
    notes: Path, plan: dict[str, Any], space: Space, objective: Objective, check: bool
) -> dict[int, Rungs]:
    """What an earlier call finished. A damaged line is left out, and its setting is done again."""
    lines = notes.read_bytes().split(b"\n") if notes.exists() else []
    records = [
        json.loads(one[9:])
        for one in lines
        if one[:9] == b"%08x " % zlib.crc32(one[9:]) and one[9:]
    ]
    if len(records) < 2 or not isinstance(records[0], dict):
        files.write_atomically(
            notes, _line({"plan": plan, "objective": sameness.identify(objective)})
        )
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
