"""Starting from given settings, or from the results of an earlier search."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from evo_lib import checks
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History
from evo_lib.running.identity import differences
from evo_lib.running.journal import Journal


def starting_points(search: History, start: Any, check: bool) -> dict[Genome, Trial | None]:
    """The genomes that generation 0 must hold, each with its earlier trial if it has one."""
    if start is None:
        return {}
    if isinstance(start, str | os.PathLike):
        start = Journal(start).read()
    if isinstance(start, History):
        return _carried(search, start, check)
    checks.instance("start", start, Iterable, "a list of params, an earlier search or a journal")
    given = [start] if isinstance(start, Mapping) else start
    try:
        return dict.fromkeys(search.space.encode(params) for params in given)
    except ValueError as error:
        raise ValueError(f"start holds a setting outside the space: {error}") from None


def _carried(search: History, earlier: History, check: bool) -> dict[Genome, Trial | None]:
    """The earlier trials that lie in the new space, which may have gained or lost values."""
    if set(earlier.space.names) != set(search.space.names):
        raise ValueError(
            f"start has the genes {list(earlier.space.names)} and this space has "
            f"{list(search.space.names)}. Results carry over only between the same genes."
        )
    if check and (changed := differences(earlier.identity.parts, search.identity.parts)):
        raise ValueError(
            f"start holds the results of another objective: {changed}. To evaluate its best "
            "settings afresh, pass start=[trial.params for trial in earlier.population]."
        )
    # Compared as described, because a journal knows a tuple or a class only by its text.
    old, new = Space(earlier.space.describe()), Space(search.space.describe())
    carried: dict[Genome, Trial | None] = {}
    for trial in earlier.history:
        with suppress(ValueError):  # one of its values is gone
            carried[new.encode(old.decode(trial.genome))] = trial
    return carried
