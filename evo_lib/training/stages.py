"""Training a network on each fold, side by side, with stops to look at them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evo_lib.network import Settings, initial_layers
from evo_lib.training.folds import Fold, Rows
from evo_lib.training.model import Network
from evo_lib.training.snapshot import Snapshot
from evo_lib.training.threads import take_turns

# `train` of `compiled` or of `plain`. It yields a snapshot at each stop, and None at pauses.
Trainer = Callable[..., Iterator[Snapshot | None]]


class Stage(NamedTuple):
    """Each fold's network after some number of epochs."""

    folds: list[Fold]
    networks: list[Network]
    snapshots: list[Snapshot]

    def predict(self, side: str) -> tuple[np.ndarray, np.ndarray]:
        """The truth and the predictions for the "learnt" or "asked" rows, fold after fold."""
        parts: list[Rows] = [getattr(fold, side) for fold in self.folds]
        pairs = zip(self.networks, parts, strict=True)
        predictions = [network.predict(rows.inputs) for network, rows in pairs]
        return np.concatenate([rows.truth for rows in parts]), np.concatenate(predictions)


def train_in_stages(
    train: Trainer,
    threads: int,
    folds: list[Fold],
    settings: Settings,
    stops: Sequence[int],
    starts: Sequence[Snapshot] = (),
) -> Iterator[Stage]:
    """Yield a stage after each of the rising numbers of epochs in `stops`."""
    jobs = []
    for number, (encoder, seed, targets, learnt, _) in enumerate(folds):
        start = Snapshot(initial_layers(encoder.width, encoder.outputs, settings, seed))
        if starts:
            _check_shapes(start, starts[number])
            start = starts[number]
        jobs.append(train(start, learnt.inputs, targets, encoder.task, settings, seed, stops))
    for _ in stops:
        snapshots = [snapshot for (snapshot,) in take_turns(map(_to_next_stop, jobs), threads)]
        so_far = replace(settings, epochs=snapshots[0].epochs)
        networks = [
            Network(fold.encoder, so_far, [layer.copy() for layer in snapshot.layers])
            for fold, snapshot in zip(folds, snapshots, strict=True)
        ]
        yield Stage(folds, networks, snapshots)


def _to_next_stop(job: Iterator[Snapshot | None]) -> Iterator[Snapshot | None]:
    snapshot = None
    while snapshot is None:
        snapshot = next(job)
        yield snapshot


def _check_shapes(wanted: Snapshot, given: Snapshot) -> None:
    if [layer.shape for layer in wanted.layers] != [layer.shape for layer in given.layers]:
        raise ValueError(
            "A network cannot go on from weights of another shape. Its width, depth and bins must "
            "stay as they were: name them in PopulationBased(fixed=...)."
        )
