"""Training a network on each fold, side by side, with stops to look at them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evo_lib.network import Settings, initial_layers, layer_shapes
from evo_lib.training.folds import Fold
from evo_lib.training.snapshot import Snapshot
from evo_lib.training.threads import take_turns
from evo_lib.training.trained_network import Network

# `train` of `compiled` or of `plain`. It yields a snapshot at each stop, and None at pauses.
Trainer = Callable[..., Iterator[Snapshot | None]]
WORTH_A_THREAD = 100_000  # multiplications in a fold's first layer, from one stop to the next


class Trained(NamedTuple):
    """One fold's network after some number of epochs."""

    fold: Fold
    snapshot: Snapshot
    network: Network
    predictions: np.ndarray  # for the rows that the fold asks


Stage = list[Trained]


def train_in_stages(
    train: Trainer,
    threads: int,
    folds: list[Fold],
    settings: Settings,
    stops: Sequence[int],
    starts: Sequence[Snapshot] = (),
) -> Iterator[Stage]:
    """Yield a stage after each of the rising numbers of epochs in `stops`."""

    def train_fold(number: int) -> Iterator[Trained | None]:
        encoder, seed, targets, learnt, asked = fold = folds[number]
        if starts:
            start = starts[number]
        else:
            start = Snapshot(initial_layers(encoder.width, encoder.outputs, settings, seed))
        for snapshot in train(start, learnt.inputs, targets, encoder.task, settings, seed, stops):
            if snapshot is None:
                yield None
                continue
            layers = [layer.copy() for layer in snapshot.layers]
            network = Network(encoder, replace(settings, epochs=snapshot.epochs), layers)
            with np.errstate(all="ignore"):  # an overflow makes a failed trial, not a warning
                predictions = network.predict(asked.inputs)
            yield Trained(fold, snapshot, network, predictions)

    if starts:
        _check_fit(starts, folds, settings)
    jobs = [train_fold(number) for number in range(len(folds))]
    multiplications = folds[0].learnt.inputs.size * settings.width * settings.epochs
    if multiplications < WORTH_A_THREAD * len(stops):
        threads = 1
    for _ in stops:
        yield take_turns(jobs, threads)


def _check_fit(starts: Sequence[Snapshot], folds: list[Fold], settings: Settings) -> None:
    given = [[layer.shape for layer in start.layers] for start in starts]
    wanted = [
        layer_shapes(fold.encoder.width, settings.width, settings.depth, fold.encoder.outputs)
        for fold in folds
    ]
    if given != wanted:
        raise ValueError(
            "A network cannot go on from weights of another shape. Its width, depth and bins must "
            "stay as they were: name them in PopulationBased(fixed=...)."
        )
