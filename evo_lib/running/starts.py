"""Starting from given settings, or from the results of an earlier search."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History
from evo_lib.running.journal import Journal

AFRESH = (
    "To evaluate its best settings afresh, pass "
    "start=[trial.params for trial in earlier.population]."
)
Starts = dict[Genome, Trial | None]  # the genomes of generation 0, each with its earlier trial


def starting_points(space: Space, start: Any) -> tuple[Starts, History | None]:
    """What generation 0 must hold, and the earlier search, if `start` is one."""
    if isinstance(start, str | os.PathLike):
        start = Journal(start).read()
    if isinstance(start, History):
        return _each_setting_once(space, _carried(space, start)), start
    checks.instance("start", start, Iterable, "a list of params, an earlier search or a journal")
    given: Starts = {}
    for params in [start] if isinstance(start, Mapping) else start:
        try:
            genome = space.encode(params)
        except ValueError as error:
            raise ValueError(f"start holds a setting outside the space: {error}") from None
        if not space.allows(genome):
            raise ValueError(f"start holds a setting that breaks the space's constraint: {params}.")
        given[genome] = None
    return _each_setting_once(space, given), None


def _carried(space: Space, earlier: History) -> Starts:
    """The earlier trials that lie in the new space, which may have gained or lost values."""
    if set(earlier.space.names) != set(space.names):
        raise ValueError(
            f"start has the genes {list(earlier.space.names)} and this space has "
            f"{list(space.names)}. Results carry over only between the same genes."
        )
    if earlier.strategy.continues:
        raise ValueError(f"The trials of start built on each other, so none carries over. {AFRESH}")
    # Compared as described, because a journal knows a tuple or a class only by its text.
    old, new = (Space.from_description(one.describe()) for one in (earlier.space, space))
    carried: Starts = {}
    for trial in earlier.history:
        params = old.decode(trial.genome)
        try:
            genome = new.encode(params)
        except ValueError:
            continue  # one of its values is gone
        same_genes = new.decode(genome).keys() == params.keys()
        if same_genes and space.allows(genome) and not trial.stopped:
            carried[genome] = replace(trial, params=space.decode(genome))
    return carried


def _each_setting_once(space: Space, starts: Starts) -> Starts:
    one_genome = {space.setting(genome): genome for genome in starts}
    return {genome: starts[genome] for genome in one_genome.values()}
