"""Genes and what they do: the population, their importance, and the trade-off between goals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evo_lib import checks
from evo_lib.display import heat_maps, legends, style
from evo_lib.display.record import after, last_finished, result_of, shades, trials_of
from evo_lib.experiments.importance import importance as gene_importance
from evo_lib.experiments.landscape import Landscape, ground_truth
from evo_lib.running.history import History
from evo_lib.strategies.pareto import pareto_front
from evo_lib.text import counted

MOST_BARS = 15


def population(search: History, generation: int = -1, *, ax: Axes | None = None) -> Axes:
    """The population after a generation (by default the latest): a row of genes for each member.

    A gene's first value is blue and its last orange, so a column of one colour has converged.
    """
    search = after(search, generation)
    ax, space, members = style.axes(ax), search.space, search.population
    if not members:
        return style.notice(ax, "No trial has been run.")
    genes = [shades(space, member.genome) for member in members]
    image = ax.imshow(genes, style.GENE_COLOURS, vmin=0, vmax=1, **heat_maps.LOOK)
    style.named_ticks(ax, "x", space.names)
    rows = style.named_ticks(
        ax, "y", [f"{one.number}: {result_of(search, one)}" for one in members]
    )
    values = [[one.params.get(name, "–") for name in space.names] for one in members]
    heat_maps.write_cells(ax, image, values, rows)
    generation = last_finished(search)
    style.label_x(ax, f"genes after generation {generation:,} (first value blue, last orange)")
    style.label_y(ax, f"trial: {search.traits.label}")
    return ax


def importance(source: History | Landscape, *, ax: Axes | None = None) -> Axes:
    """How much of the variation in error is due to each gene, in a search or a landscape."""
    shares = gene_importance(source)
    if isinstance(source, History):
        label = source.traits.label
        basis = f"estimated from {counted(len(source.history), 'trial')}"
        if any(trial.failed for trial in source.history):
            basis += "; failures count as the worst"
    else:
        label, basis = source.label, f"over all {len(source.errors):,} settings"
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
    trials, traits = [trial for trial in trials_of(search) if not trial.stopped], search.traits
    if goals is None:
        goals = getattr(search.strategy, "goals", None) or ()
        goals = goals[:2] if len(goals) > 1 else ("error", "weights")
    if traits.maximized and isinstance(goals, list | tuple):
        goals = ["error" if goal == "score" else goal for goal in goals]
    front = pareto_front(trials, goals)
    if len(goals) != 2:
        raise ValueError(checks.refusal("goals", "the names of two metrics", goals))
    up, across = (traits.label if goal == "error" else goal for goal in goals)
    ax = style.axes(ax, across, up)
    if not front:
        return style.notice(ax, "No trial has succeeded.")

    # For x and y. A score is drawn as it is, but the front is found among errors.
    signs = [traits.shown(1) if goal == "error" else 1 for goal in goals[::-1]]

    def points(chosen: list[Any]) -> np.ndarray:
        scores = [[one.metrics[goal] for goal in goals[::-1]] for one in chosen if not one.failed]
        return np.array(scores, float) * signs

    everyone = points(trials)
    for side, values, sign in zip("xy", everyone.T, signs, strict=True):
        if sign > 0:
            style.log_if_wide(ax, side, values)
    ax.plot(*everyone.T, label="each trial", **style.dots(len(everyone)))
    corners = (np.unique(points(front) * signs, axis=0) * signs).T
    ax.step(*corners, where="post", label="Pareto front found", **style.curve(style.BLUE))
    if landscape := ground_truth([search])[0]:
        ys, xs = (landscape.metrics[goal][landscape.counted] for goal in goals)
        order = np.lexsort((ys, xs))
        xs, first = np.unique(xs[order], return_index=True)
        lowest = np.fmin.accumulate(ys[order][first])
        ax.step(
            signs[0] * xs, signs[1] * lowest, where="post", label="true front", **style.guide(ax)
        )
    legends.on_top(ax)
    return ax
