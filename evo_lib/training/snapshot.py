"""How far a training has come: all that a trainer needs to go on from there."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evo_lib import checks, files
from evo_lib.network import Layers

FORMAT = 1


class Snapshot(NamedTuple):
    """A trainer's arrays are its own, and change when it trains on. Copy those that you keep."""

    layers: Layers
    # For each layer, Adam's decaying sums of gradients and of their squares; none at the start.
    moments: Sequence[np.ndarray] = ()
    adam_steps: int = 0
    epochs: int = 0


class Pupil(NamedTuple):
    """A network to train, and its rows."""

    start: Snapshot
    inputs: np.ndarray
    targets: np.ndarray
    seed: int  # of the order of the rows


def save_snapshots(path: Path, snapshots: Sequence[Snapshot]) -> None:
    """Store the snapshots of a setting's folds in one file."""
    counts = [[len(each.layers), each.adam_steps, each.epochs] for each in snapshots]
    arrays = {
        f"fold{fold}_layer{at}": np.stack([layer, *snapshot.moments[at]])
        for fold, snapshot in enumerate(snapshots)
        for at, layer in enumerate(snapshot.layers)
    }
    files.save_archive(path, "snapshot", FORMAT, {"folds": counts}, arrays)


def load_snapshots(path: Path) -> list[Snapshot]:
    def build(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> list[Snapshot]:
        snapshots = []
        for fold, (depth, adam_steps, epochs) in enumerate(header["folds"]):
            stacks = [arrays.pop(f"fold{fold}_layer{at}") for at in range(depth)]
            if any(len(stack) != 3 or stack.dtype != np.float32 for stack in stacks):
                raise ValueError(f"the weights of fold {fold} are damaged")
            layers, moments = [stack[0] for stack in stacks], [stack[1:] for stack in stacks]
            counts = [checks.whole("a count", count, 0, 2**53) for count in (adam_steps, epochs)]
            snapshots.append(Snapshot(layers, moments, *counts))
        if arrays or not snapshots:
            raise ValueError("its folds do not match its weights")
        return snapshots

    return files.load_archive(path, "snapshot", FORMAT, build)
