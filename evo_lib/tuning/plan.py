"""A space, a validation scheme and an amount of work that suit the size of a table.

Work is counted as weights times the rows that pass through them. Unlike seconds, that is the same
on every machine, so a search that stops when its work is done can be repeated exactly.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from evo_lib import checks
from evo_lib.dataset.encoding import Encoder, Quantity
from evo_lib.dataset.table import Dataset
from evo_lib.evolution.space import Params, Space

USUAL_ROWS, USUAL_WORK = 800, 6e10  # about five seconds of one core
MOST_CELLS = 6e7  # encoded inputs times rows, for one value of `bins`
MOST_ADDED_INPUTS = 800  # by `bins`
# Besides its weights, a row has a price of its own, and a step of the optimizer costs some rows.
ROW_WORK, ROWS_IN_A_STEP = 1000, 8
COLUMN_WORK = 3e8  # for encoding and the simpler models, which the search gives up
BINS = (0, 4, 12)
BATCH_SIZES = {400: 16, 3000: 32, 30_000: 64, math.inf: 128}  # for fewer rows than the key
FOLDS = {3000: 5, 20_000: 3, math.inf: 1}  # likewise
EPOCH_SHARES = (0.06, 0.15, 0.4, 1)  # of the longest training
ENOUGH_EPOCHS = 15  # if the work allows fewer, the networks get narrower
WIDTHS = ((32, 64, 96), (16, 32, 48), (8, 16, 24))
RATES = (0.001, 0.003, 0.01, 0.03)
DECAYS = (1e-6, 1e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1)
# Settings that between them did well on many tables of the usual size. Width, epochs and bins are
# shares of the largest value in the space.
START_GENES = ("depth", "activation", "learning_rate", "weight_decay", "width", "epochs", "bins")
STARTS = (
    (1, "tanh", 0.03, 1e-4, 1.0, 0.06, 1.0),
    (1, "relu", 0.01, 0.01, 0.3, 1.0, 1.0),
    (2, "relu", 0.03, 0.003, 1.0, 0.15, 0.0),
    (3, "tanh", 0.01, 0.03, 0.3, 0.4, 0.0),
    (2, "tanh", 0.01, 0.001, 0.6, 0.4, 1.0),
    (2, "relu", 0.001, 0.03, 0.6, 0.15, 1.0),
    (2, "tanh", 0.003, 1e-4, 0.6, 0.4, 0.0),
    (2, "relu", 0.01, 0.001, 0.6, 1.0, 0.3),
)


@dataclass(frozen=True)
class Plan:
    """How to search one table: `Search(plan.space, NetworkObjective(plan.rows, plan.folds))`."""

    rows: Dataset  # the table itself or, if that is huge, a sample of its training rows
    folds: int
    space: Space
    work: float  # what a whole search should cost
    ends: dict[int, int]  # inputs plus outputs, for each value of `bins`

    def cost(self, params: Params) -> float:
        """The work of one trial."""
        passes = max(self.folds - 1, 0.8)  # over the rows; a single fold learns four fifths
        width, learnt = params["width"], len(self.rows.train) * passes
        weights = width * (self.ends[params["bins"]] + (params["depth"] - 1) * width)
        with_steps = 1 + ROWS_IN_A_STEP / params["batch_size"]
        return float((weights + ROW_WORK) * learnt * params["epochs"] * with_steps)

    @property
    def start(self) -> list[Params]:
        """Good settings to try first."""
        starts = []
        for values in STARTS:
            wish: Params = dict(zip(START_GENES, values, strict=True))
            wish["weight_decay"] *= min(1, USUAL_ROWS / len(self.rows.train))
            for name in ("width", "epochs", "bins"):
                wish[name] *= max(self.space[name])
            for name in ("weight_decay", "width", "epochs", "bins"):
                wish[name] = min(self.space[name], key=lambda value: abs(value - wish[name]))
            starts.append({name: self.space[name][0] for name in self.space.names} | wish)
        return starts


def plan_for(data: Dataset, effort: float = 1.0) -> Plan:
    """The plan that `tune` follows. With `effort=0.1`, trials cost about a tenth as much."""
    checks.instance("data", data, Dataset, "a Dataset, such as evo.load(table, target=...)")
    effort = checks.number("effort", effort, 0.001, 1000)
    encoder = Encoder.fit(data)
    rows = _sample(data, max(2000, int(effort * min(100_000, 1e7 / encoder.width))))
    count = len(rows.train)
    ends, batch_size = _ends(encoder, len(data.train)), _for_rows(BATCH_SIZES, count)
    work = effort * USUAL_WORK * max(1, count / USUAL_ROWS) ** 0.45
    plan = Plan(rows, _folds(rows), Space(width=[1]), work, ends)

    # A middling network, trained for the most epochs, may cost a tenth of the whole search.
    for widths in WIDTHS:
        middling = {"width": widths[1], "depth": 2, "bins": max(ends), "batch_size": batch_size}
        affordable = work / 10 / plan.cost(middling | {"epochs": 1})
        if affordable >= ENOUGH_EPOCHS:
            break
    longest = min(affordable, np.clip(150 * (USUAL_ROWS / count) ** 0.5, 40, 300))
    space = Space(
        width=widths,
        depth=[1, 2, 3],
        activation=["relu", "tanh"],
        learning_rate=RATES,
        weight_decay=DECAYS,
        epochs=sorted({math.ceil(max(longest, 4) * share) for share in EPOCH_SHARES}),
        bins=list(ends),
        batch_size=[batch_size],
        schedule=["linear"],
    )
    return replace(plan, space=space, work=max(work / 2, work - COLUMN_WORK * len(encoder.columns)))


def _for_rows(table: dict[float, int], rows: int) -> int:
    return next(value for limit, value in table.items() if rows < limit)


def _ends(encoder: Encoder, rows: int) -> dict[int, int]:
    """A network's inputs plus outputs, for each value of `bins` that there is room for."""
    numbers = sum(isinstance(column, Quantity) for column in encoder.columns)
    room = min(encoder.width + MOST_ADDED_INPUTS, MOST_CELLS / rows)
    ends = {}
    for bins in BINS:
        inputs = encoder.width + bins * numbers
        if bins == 0 or (numbers and inputs <= room):
            ends[bins] = inputs + encoder.outputs
    return ends


def _sample(data: Dataset, count: int) -> Dataset:
    if len(data.train) <= count:
        return data
    chosen = np.random.default_rng(0).choice(len(data.train), count, replace=False)
    return replace(data, train=data.train.iloc[np.sort(chosen)])


def _folds(data: Dataset) -> int:
    """Fewer folds for more rows, but never more than the groups or moments can fill."""
    possible = len(np.unique(data.splitter.units))
    if data.time is not None:  # the earliest rows are only learnt
        possible -= 1
    return max(1, min(_for_rows(FOLDS, len(data.train)), possible))
