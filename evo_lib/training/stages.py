"""Training a network on each fold, side by side, with stops to look at them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from evo_lib.network import Settings, initial_layers, layer_shapes
from evo_lib.training import compiled
from evo_lib.training.folds import Fold
from evo_lib.training.snapshot import Pupil, Snapshot
from evo_lib.training.threads import take_turns
from evo_lib.training.trained_network import Network

# `train` of `compiled` or of `plain`. It yields snapshots at each stop, and None at pauses.
Trainer = Callable[..., Iterator[list[Snapshot] | None]]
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
    if starts:
        _check_fit(starts, folds, settings)
    else:
        starts = [_fresh(fold, settings) for fold in folds]

    def train_group(numbers: list[int]) -> Iterator[Stage | None]:
        group = [folds[number] for number in numbers]
        pupils = [
            Pupil(starts[number], fold.learnt.inputs, fold.targets, fold.seed)
            for number, fold in zip(numbers, group, strict=True)
        ]
        for snapshots in train(pupils, group[0].encoder.task, settings, stops):
            if snapshots is None:
                yield None
            else:
                yield [_trained(*both, settings) for both in zip(group, snapshots, strict=True)]

    multiplications = folds[0].learnt.inputs.size * settings.width * settings.epochs
    if multiplications < WORTH_A_THREAD * len(stops):
        threads = 1
    # A pair takes little longer than one network, but a thread for each is quicker still.
    can_pair = train is compiled.train and settings.width <= compiled.WIDEST_PAIR
    size = 2 if can_pair and len(folds) > threads else 1
    jobs = [train_group(numbers) for numbers in _groups(folds, size)]
    for _ in stops:
        yield [trained for group in take_turns(jobs, threads) for trained in group]


def _groups(folds: list[Fold], size: int) -> Iterator[list[int]]:
    """The folds' numbers, in groups of up to that many neighbours whose inputs have one shape."""
    for _, numbers in groupby(range(len(folds)), lambda at: folds[at].learnt.inputs.shape):
        while group := list(islice(numbers, size)):
            yield group


def _fresh(fold: Fold, settings: Settings) -> Snapshot:
    return Snapshot(initial_layers(fold.encoder.width, fold.encoder.outputs, settings, fold.seed))


@np.errstate(all="ignore")  # an overflow makes a failed trial, not a warning
def _trained(fold: Fold, snapshot: Snapshot, settings: Settings) -> Trained:
    layers = [layer.copy() for layer in snapshot.layers]
    network = Network(fold.encoder, replace(settings, epochs=snapshot.epochs), layers)
    return Trained(fold, snapshot, network, network.predict(fold.asked.inputs))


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
