"""All the settings of a space, as arrays with one axis for each gene."""

import math
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.evolution.space import Space
from evo_lib.genes.choices import Choices

MOST_SETTINGS = 2_000_000
FORBIDDEN = -1  # the stand-in of a genome that breaks a constraint


def check_size(space: Space) -> None:
    checks.whole("the number of settings in space", math.prod(space.sizes), 1, MOST_SETTINGS)


def listed(space: Space) -> Space:
    """The space, if its settings can be listed."""
    for name, fine in zip(space.names, space.fine, strict=True):
        if fine:
            raise ValueError(
                f"A landscape holds every setting, and gene {name!r} is {space[name]}. "
                f"List some of its values, as in space.narrow({name}=[...])."
            )
    if space.conditional or space.constraints:  # then its genomes are looked at one by one
        check_size(space)
    return space


def stand_ins(space: Space) -> np.ndarray:
    """For each genome, the number of the first with the same setting, or else FORBIDDEN."""
    if not space.conditional and not space.constraints:
        return np.arange(math.prod(space.sizes)).reshape(space.sizes)
    first: dict[Any, int] = {}
    numbers = [
        first.setdefault(space.setting(genome), number) if space.allows(genome) else FORBIDDEN
        for number, genome in enumerate(space.genomes())
    ]
    return np.reshape(numbers, space.sizes)


def values_of(gene: Any) -> list[Any]:
    return gene.describe() if isinstance(gene, Choices) else [gene[at] for at in range(len(gene))]


def as_table(name: str, values: Any, space: Space) -> np.ndarray:
    """A read-only copy of a metric's values, in which every failure is NaN."""
    checks.instance("a metric's name", name, str, "text")
    table = np.asarray(values)
    if table.shape != space.sizes or table.dtype.kind not in "biuf":
        allowed, found = f"numbers of shape {space.sizes}", f"{table.dtype} {table.shape}"
        raise ValueError(checks.refusal(f"metric {name!r}", allowed, found))
    if table.dtype.kind == "f":
        table = np.where(np.isfinite(table), table, math.nan)
    table = table * 1  # a copy, with True and False as 1 and 0
    table.flags.writeable = False  # the optimum and ranks are worked out only once
    return table
