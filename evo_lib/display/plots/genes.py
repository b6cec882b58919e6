"""Genes and what they do: the population, their importance, and the trade-off between goals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evo_lib import checks
from evo_lib.display import style
from evo_lib.display.plots.course import ground_truth, trials_of
from evo_lib.experiments.importance import importance as gene_importance
from evo_lib.experiments.landscape import Landscape
from evo_lib.running.history import History
from evo_lib.strategies.pareto import pareto_front

MOST_BARS = 15


def population(search: History, generation: int = -1, *, ax: Axes | None = None) -> Axes:
    """The population after a generation (by default the latest): a row of genes for each member.

    A gene's first value is blue and its last orange, so a column of one colour has converged.
    """
    trials_of(search)
    populations = list(search.populations) or [search.population]
    count = len(populations)
    generation = checks.whole("generation", generation, -count, count - 1) % count
    members, space = populations[generation], search.space
    ax = style.axes(ax)
    if not members:
        return style.notice(ax, "No trial has been run.")
    shades = np.array([one.genome for one in members]) / np.maximum(np.array(space.sizes) - 1, 1)
    image = ax.imshow(shades, style.GENE_COLOURS, vmin=0, vmax=1, **style.HEAT_MAP)
    style.write_cells(ax, image, [list(one.params.values()) for one in members])
    errors = ["failed" if one.failed else f"{one.error:.4g}" for one in members]
    style.named_ticks(ax, "x", space.names)
    style.named_ticks(ax, "y", errors)
    ax.set_xlabel(f"genes after generation {generation:,} (first value blue, last orange)")
    style.label_y(ax, f"each member's {style.error_label(search.objective)}")
    return ax


def importance(source: History | Landscape, *, ax: Axes | None = None) -> Axes:
    """How much of the variation in error is due to each gene, in a search or a landscape."""
    shares = gene_importance(source)
    if isinstance(source, History):
        label, basis = (
            style.error_label(source.objective),
            f"estimated from {len(source.history):,}",
        )
        basis += " trials"
    else:
        label, basis = style.error_label(source), f"over all {source.space.size:,} settings"
    ax = style.axes(ax, f"share of the variation in {label}")
    if not any(shares.values()):
        return style.notice(ax, "No two errors differ yet.")
    names, values = list(shares), list(shares.values())
    if len(names) > MOST_BARS:
        basis += f"; top {MOST_BARS} of {len(names):,} genes"
        names, values = names[:MOST_BARS], values[:MOST_BARS]
    ax.set_xlabel(f"{ax.get_xlabel()}\n({basis})")
    bars = ax.barh(range(len(names)), values, color=style.BLUE, height=0.7)
    ax.bar_label(bars, fmt="{:.0%}", padding=3, color=style.ink(ax), fontsize=style.SMALL)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.set(xlim=(0, 1.12 * values[0]), ylim=(len(names) - 0.5, -0.5))
    style.named_ticks(ax, "y", names)
    return ax


def pareto(search: History, goals: Sequence[str] | None = None, *, ax: Axes | None = None) -> Axes:
    """Two goals against each other, with the front of trials that no other beats on both.

    goals: two metrics, for the vertical and the horizontal axis. By default they are the
    strategy's first two, or "error" and "weights". A landscape adds its true front.
    """
    trials, objective = trials_of(search), search.objective
    if goals is None:
        goals = getattr(search.strategy, "goals", None) or ()
        goals = goals[:2] if len(goals) > 1 else ("error", "weights")
    front = pareto_front(trials, goals)
    if len(goals) != 2:
        raise ValueError(checks.refusal("goals", "the names of two metrics", goals))
    up, across = (style.error_label(objective) if goal == "error" else goal for goal in goals)
    ax = style.axes(ax, across, up)
    if not front:
        return style.notice(ax, "No trial has succeeded.")

    def points(chosen: list[Any]) -> np.ndarray:
        scores = [[one.metrics[goal] for goal in goals[::-1]] for one in chosen if not one.failed]
        return np.array(scores, float)

    everyone = points(trials)
    for side, values in zip("xy", everyone.T, strict=True):
        style.log_if_wide(ax, side, values)
    ax.plot(*everyone.T, label="each trial", **style.dots(len(everyone)))
    corners = np.unique(points(front), axis=0).T
    ax.step(*corners, where="post", label="Pareto front found", **style.curve(style.BLUE))
    if isinstance(truth := ground_truth(search), Landscape):
        ys, xs = (truth.metrics[goal].ravel() for goal in goals)
        order = np.lexsort((ys, xs))
        xs, first = np.unique(xs[order], return_index=True)
        lowest = np.fmin.accumulate(ys[order][first])
        ax.step(xs, lowest, where="post", label="true front", **style.guide(ax))
    style.legend(ax)
    return ax
