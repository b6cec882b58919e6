"""The course of a search: its errors, its diversity and the winner's descent."""

import math
from collections import Counter
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FixedLocator

from evo_lib import checks
from evo_lib.display import style
from evo_lib.evolution.trial import Trial
from evo_lib.experiments.landscape import Landscape
from evo_lib.running.history import History

X_LABELS = {"generation": "generation", "trial": "trials", "time": "seconds spent in trials"}
MOST_GENERATIONS = 400  # about one for each pixel


def convergence(search: History, x: str = "generation", *, ax: Axes | None = None) -> Axes:
    """The best error so far, the population's mean and range, and each child.

    x: "generation", "trial" or "time". Failed trials are crosses above the others.
    """
    trials = trials_of(search)
    label = X_LABELS[checks.choice("x", x, X_LABELS)]
    ax = style.axes(ax, label, style.error_label(search.objective))
    if not trials:
        return style.notice(ax, "No trial has been run.")
    places, errors, truth = _places(trials, x), _errors(trials), ground_truth(search)
    optimum = _optimum(truth)
    if search.lowest_error < math.inf:
        label = f"best so far: {_ranked(truth, search.lowest_error)}"
        look = style.curve(style.BLUE)
        ax.step(*best_so_far(search, x), where="post", markevery=[-1], label=label, **look)
    style.optimum_line(ax, optimum)
    generations, spreads = _population_errors(search)
    if len(generations) > 1:
        last = np.searchsorted(_places(trials, "generation"), generations, side="right") - 1
        ends, (low, mean, high) = places[last], spreads.T
        ax.plot(ends, mean, color=style.ORANGE, linewidth=1.5, zorder=3, label="population mean")
        ax.fill_between(ends, low, high, color=style.ORANGE, alpha=0.2, lw=0, label="its range")
    _dots(ax, places, errors, optimum, "each child")
    if x != "time":
        style.whole_ticks(ax.xaxis)
    style.legend(ax)
    return ax


def best_so_far(search: History, x: str = "generation") -> tuple[np.ndarray, np.ndarray]:
    """The points of the best-so-far curve, with NaN until a trial has succeeded."""
    trials = trials_of(search)
    places = _places(trials, checks.choice("x", x, X_LABELS))
    last_at_its_place = np.diff(places, append=math.inf) > 0
    return places[last_at_its_place], np.fmin.accumulate(_errors(trials))[last_at_its_place]


def diversity(search: History, *, ax: Axes | None = None) -> Axes:
    """The share of genes in which two members of the population differ, on average."""
    trials_of(search)
    ax = style.axes(ax, "generation", "share of genes that differ")
    generations = _some_generations(search)
    if not generations:
        return style.notice(ax, "No generation has finished.")
    shares = [_share_differing(search.populations[generation]) for generation in generations]
    look = style.curve(style.GREEN)
    ax.plot(generations, shares, markevery=[-1], label="between two members", **look)
    chance = 1 - np.mean(1 / np.array(search.space.sizes))
    ax.axhline(chance, label="between random genomes", **style.guide(ax))
    ax.yaxis.set_major_locator(FixedLocator([tenths / 10 for tenths in range(11)]))
    ax.update_datalim([(0, 0)])
    ax.autoscale_view()
    style.whole_ticks(ax.xaxis)
    style.legend(ax)
    return ax


def family_tree(search: History, *, ax: Axes | None = None) -> Axes:
    """The winner and all its ancestors, with a line from each parent to its child."""
    trials = trials_of(search)
    ax = style.axes(ax, "trial number", style.error_label(search.objective))
    if search.lowest_error == math.inf:
        return style.notice(ax, "No trial has succeeded.")
    winner, family = search.best, {search.best.number}
    for trial in reversed(trials):
        if trial.number in family:
            family.update(trial.parents)
    truth = ground_truth(search)
    optimum = _optimum(truth)
    earlier = [trial for trial in trials if trial.number <= winner.number]
    numbers = np.array([trial.number for trial in earlier])
    heights = _dots(ax, numbers, _errors(earlier), optimum, "other trials")
    point = dict(zip(numbers.tolist(), zip(numbers, heights, strict=True), strict=True))
    ancestors = [trial for trial in earlier if trial.number in family]
    links = [(point[at], point[trial.number]) for trial in ancestors for at in trial.parents]
    thickness = min(1.2, 10 / math.sqrt(len(ancestors)))
    ax.add_collection(LineCollection(links, color=style.BLUE, alpha=0.55, linewidth=thickness))
    for label, bred, marker, colour in (
        ("founders", False, "s", style.GREEN),
        ("bred ancestors", True, "o", style.BLUE),
    ):
        if chosen := [point[one.number] for one in ancestors[:-1] if bool(one.parents) == bred]:
            ax.plot(*np.transpose(chosen), marker, color=colour, ms=5 * thickness, label=label)
    label = f"winner, trial {winner.number}: {_ranked(truth, winner.error)}"
    ax.plot(*point[winner.number], "*", color=style.ORANGE, markersize=15, label=label)
    style.optimum_line(ax, optimum)
    style.whole_ticks(ax.xaxis)
    style.legend(ax)
    return ax


def trials_of(search: History) -> list[Trial]:
    checks.instance("search", search, History, "a Search, or one from Search.open(journal)")
    return list(search.history)


def ground_truth(search: History) -> Any:
    """The objective, unless what it knows about its optimum holds for another space."""
    objective = search.objective
    space = getattr(objective, "space", search.space)
    if space is search.space or space == search.space:
        return objective
    return objective.within(search.space) if isinstance(objective, Landscape) else None


def _optimum(truth: Any) -> float | None:
    optimum = getattr(truth, "optimum", None)  # a user's objective may mean something else by it
    return float(optimum) if isinstance(optimum, Real) else None


def _ranked(truth: Any, error: float) -> str:
    """The error and, on a landscape, its place among all settings."""
    if not isinstance(truth, Landscape):
        return f"{error:.4g}"
    return f"{error:.4g} (rank {truth.rank(error):,} of {truth.space.size:,})"


def _errors(trials: list[Trial]) -> np.ndarray:
    errors = np.array([trial.error for trial in trials], float)
    return np.where(np.isfinite(errors), errors, math.nan)


def _places(trials: list[Trial], x: str) -> np.ndarray:
    if x == "generation":
        return np.array([trial.generation for trial in trials])
    return np.cumsum([trial.seconds if x == "time" else 1 for trial in trials])


def _dots(
    ax: Axes, places: np.ndarray, errors: np.ndarray, optimum: float | None, label: str
) -> np.ndarray:
    """Draw a dot for each trial and a cross for each failure, and return their heights."""
    failed = np.isnan(errors)
    known = errors[~failed]
    style.log_if_wide(ax, "y", known, optimum)
    ax.plot(places, errors, label=label, **style.dots(len(places)))
    top = known.max() + 0.08 * (np.ptp(known) or abs(known.max()) or 1) if known.size else 1
    heights = np.where(failed, top, errors)
    if failed.any():
        label = "failed" if known.size else "failed: no trial succeeded"
        ax.plot(places[failed], heights[failed], "x", color=style.RED, markersize=5, label=label)
    if not known.size:
        ax.set_yticks([])
    return heights


def _some_generations(search: History) -> list[int]:
    count = len(search.populations)
    return np.linspace(0, count - 1, min(count, MOST_GENERATIONS)).round().astype(int).tolist()


def _population_errors(search: History) -> tuple[list[int], np.ndarray]:
    """Generations, and the lowest, mean and highest error of the members that did not fail."""
    spreads = {}
    for generation in _some_generations(search):
        members = search.populations[generation]
        if errors := [member.error for member in members if member.error < math.inf]:
            spreads[generation] = min(errors), sum(errors) / len(errors), max(errors)
    return list(spreads), np.array(list(spreads.values()))


def _share_differing(members: list[Trial]) -> float:
    if len(members) < 2:
        return 0
    genes = list(zip(*(member.genome for member in members), strict=True))
    alike = sum(count * (count - 1) for gene in genes for count in Counter(gene).values())
    return 1 - alike / (len(members) * (len(members) - 1) * len(genes))
