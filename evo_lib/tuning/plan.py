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
        width, learnt = params["width"], len(self.rows.train) * max(self.folds - 1, 0.8)
        weights = width * (self.ends[params["bins"]] + (params["depth"] - 1) * width)
        # A row has a price of its own, and a step of the optimizer costs as much as eight rows.
        return float((weights + 1000) * learnt * params["epochs"] * (1 + 8 / params["batch_size"]))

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
    numbers = sum(isinstance(column, Quantity) for column in encoder.columns)
    room = min(encoder.width + 800, MOST_CELLS / len(data.train))
    ends = {
        bins: encoder.width + bins * numbers + encoder.outputs
        for bins in (0, 4, 12)
        if bins == 0 or (numbers and encoder.width + bins * numbers <= room)
    }
    batch_size = 16 if count < 400 else 32 if count < 3000 else 64 if count < 30_000 else 128
    work = effort * USUAL_WORK * max(1, count / USUAL_ROWS) ** 0.45
    plan = Plan(rows, _folds(rows), Space(width=[1]), work, ends)

    # A middling network, trained for the most epochs, may cost a tenth of the whole search.
    for widths in WIDTHS:
        middling = {"width": widths[1], "depth": 2, "bins": max(ends), "batch_size": batch_size}
        affordable = work / 10 / plan.cost(middling | {"epochs": 1})
        if affordable >= 15:
            break
    longest = min(affordable, np.clip(150 * (USUAL_ROWS / count) ** 0.5, 40, 300))
    space = Space(
        width=widths,
        depth=[1, 2, 3],
        activation=["relu", "tanh"],
        learning_rate=RATES,
        weight_decay=DECAYS,
        epochs=sorted({math.ceil(max(longest, 4) * share) for share in (0.06, 0.15, 0.4, 1)}),
        bins=list(ends),
        batch_size=[batch_size],
        schedule=["linear"],
    )
    # Encoding and the simpler models take time for each column, which the search gives up.
    return replace(plan, space=space, work=max(work / 2, work - 3e8 * len(encoder.columns)))


def _sample(data: Dataset, count: int) -> Dataset:
    if len(data.train) <= count:
        return data
    chosen = np.random.default_rng(0).choice(len(data.train), count, replace=False)
    return replace(data, train=data.train.iloc[np.sort(chosen)])


def _folds(data: Dataset) -> int:
    """Fewer folds for more rows, but never more than the groups or moments can fill."""
    wanted = 5 if len(data.train) < 3000 else 3 if len(data.train) < 20_000 else 1
    return max(1, min(wanted, len(np.unique(data.splitter.units)) - (data.time is not None)))
