"""What happens inside trials: their learning curves, and population-based training."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator

from evo_lib import checks
from evo_lib.display import legends, style
from evo_lib.display.plots.course import scale_errors
from evo_lib.display.record import result_of, trials_of
from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History

MOST_CURVES, MOST_GENES = 300, 3
OTHERS: style.Look = {"color": style.GREY, "alpha": 0.4, "linewidth": 0.8}


def learning_curves(search: History, *, ax: Axes | None = None) -> Axes:
    """Each trial's error after each epoch. Of many trials, an even sample and the best."""
    trials = trials_of(search)
    best = search.best if search.finalists(1) else None
    ax = style.axes(ax, "epoch", search.traits.label)
    trials = [trial for trial in trials if trial.curve]
    if not trials:
        return style.notice(ax, "No trial has a learning curve.\nSee Search(curves=True).")
    lines: dict[int, np.ndarray] = {}
    for trial in trials:
        points = np.column_stack([range(1, len(trial.curve) + 1), _shown(search, trial.curve)])
        if search.strategy.continues and trial.parents and trial.parents[0] in lines:
            end = lines[trial.parents[0]][-1]
            points = np.vstack([end, points + np.array([end[0], 0])])
        lines[trial.number] = points
    sample = trials[:: math.ceil(len(trials) / MOST_CURVES)]
    ax.add_collection(
        LineCollection([lines[one.number] for one in sample], label="trials", **OTHERS)
    )
    if ends := [lines[trial.number][-1] for trial in sample if trial.stopped]:
        ax.plot(*np.transpose(ends), "|", color=style.RED, markersize=7, label="stopped early")
    if best and best.curve:
        points = np.vstack([lines[one.number] for one in _lineage(search, best) if one.curve])
        ax.plot(*points.T, markevery=[-1], label=_name(search, best), **style.curve(style.BLUE))
    scale_errors(ax, search, np.concatenate([trial.curve for trial in sample]))
    style.whole_ticks(ax.xaxis)
    ax.autoscale_view()
    legends.on_top(ax)
    return ax


def schedule(
    search: History, genes: Sequence[str] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Population-based training: each member's error and genes by round, and the winner's line.

    genes: those to show. By default, the three that changed most often on the winner's line.
    """
    trials = trials_of(search)
    best = search.best if search.finalists(1) else None
    if not search.strategy.continues:
        raise ValueError("Only a PopulationBased search has a schedule. Try plots.family_tree.")
    checks.instance("genes", genes, list | tuple | None, "a list of genes' names")
    is_new, ax = ax is None, style.axes(ax, "round")
    if best is None:
        return style.notice(ax, "No trial has succeeded.")
    lineage, winner = _lineage(search, best), _name(search, best)
    if genes is None:
        names = search.space.names
        changes = Counter(names[at] for trial in lineage for at in trial.mutated)
        varied = {names[at] for trial in trials for at in trial.mutated}
        genes = [name for name in best.params if name in varied]
        genes = sorted(genes, key=lambda name: -changes[name])[:MOST_GENES]
    if is_new:
        ax.figure.set_figheight(2.8 + 0.9 * len(genes))  # type: ignore[union-attr]
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    style.whole_ticks(ax.xaxis)
    height = 1 / (len(genes) + 2)  # of a gene's panel; the errors get two of those
    top = _panel(ax, 1 - 2 * height, 2 * height, search.traits.label)
    errors = [trial.error for trial in trials]
    _draw(top, trials, _shown(search, errors), lineage, winner)
    scale_errors(top, search, errors)
    for row, name in enumerate(genes):
        gene, panel = search.space[name], _panel(ax, 1 - (row + 3) * height, 0.88 * height, name)
        _draw(panel, trials, [_gene_height(gene, name, one) for one in trials], lineage, winner)
        if not gene.fine:
            style.named_ticks(panel, "y", gene, most=4)
        elif gene.log:
            panel.set_yscale("log")
            panel.yaxis.set_major_locator(LogLocator(numticks=4))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.minorticks_off()
        panel.margins(y=0.15)
    legends.on_top(top)
    return ax


def _panel(ax: Axes, bottom: float, height: float, label: str) -> Axes:
    panel = style.axes(ax.inset_axes((0, bottom, 1, height), sharex=ax))
    panel.set_ylabel(textwrap.fill(style.plain(label, 40), 16), rotation=0, ha="right", va="center")
    panel.tick_params(bottom=False, labelbottom=False)
    style.set_ink(panel, style.ink(ax))
    return panel


def _draw(ax: Axes, trials: list[Trial], heights: Any, lineage: list[Trial], name: str) -> None:
    point = {one.number: (one.generation, y) for one, y in zip(trials, heights, strict=True)}
    links = [(point[one.parents[0]], point[one.number]) for one in trials if one.parents]
    ax.add_collection(LineCollection(links, label="members", **OTHERS))
    ax.plot(*np.transpose(list(point.values())), ".", color=style.GREY, markersize=2)
    line, look = np.array([point[one.number] for one in lineage]), style.curve(style.BLUE)
    ax.plot(*line.T, markevery=[-1], label=name, **look)
    copies = line[[one.origin == "bred" for one in lineage]]
    ax.plot(*copies.T, "D", color=style.ORANGE, markersize=5, zorder=5, label="copied")


def _gene_height(gene: Any, name: str, trial: Trial) -> float:
    if name not in trial.params:
        return math.nan
    return trial.params[name] if gene.fine else gene.position(trial.params[name])


def _lineage(search: History, trial: Trial) -> list[Trial]:
    """The trials whose weights this one trained on, oldest first, and then itself."""
    line = [trial]
    while search.strategy.continues and line[-1].parents:
        line.append(search.trial(line[-1].parents[0]))
    return line[::-1]


def _shown(search: History, errors: Any) -> np.ndarray:
    return style.known(search.traits.shown(np.array(errors, float)))


def _name(search: History, best: Trial) -> str:
    return f"winner, trial {best.number}: {result_of(search, best)}"
