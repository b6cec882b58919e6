"""The course of a search: its errors, its diversity and the winner's descent."""

import math
from collections import Counter
from itertools import compress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from evo_lib import checks
from evo_lib.display import legends, style
from evo_lib.display.record import after, trials_of
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial
from evo_lib.experiments.landscape import Landscape, ground_truth
from evo_lib.experiments.runs import UNITS, as_run
from evo_lib.running.history import History
from evo_lib.text import format_number

X_LABELS = {"generation": "generation", **UNITS}
MOST_GENERATIONS = 400  # about one for each pixel
MOST_NAMED = 40  # ancestors whose numbers are written beside them


def convergence(search: History, x: str = "generation", *, ax: Axes | None = None) -> Axes:
    """The best error so far, the population's mean and range, and each child.

    x: "generation", "trial", "epoch" or "time". Failed trials are crosses beyond the others.
    """
    trials = trials_of(search)
    ax = style.axes(ax, X_LABELS[checks.choice("x", x, X_LABELS)], search.traits.label)
    if not trials:
        return style.notice(ax, "No trial has been run.")
    landscape, optimum = _truth(search)
    scale_errors(ax, search, [trial.error for trial in trials], optimum)
    if search.lowest_error < math.inf:
        label = f"best so far: {_ranked(search, landscape, search.lowest_error)}"
        look = style.curve(style.BLUE)
        ax.step(*best_so_far(search, x), where="post", markevery=[-1], label=label, **look)
    style.optimum_line(ax, optimum)
    ends, low, mean, high = population_errors(search, x)
    if len(ends) > 1:
        label = "population mean and range"
        ax.plot(ends, mean, color=style.ORANGE, linewidth=1.5, zorder=3, label=label)
        ax.fill_between(ends, low, high, color=style.ORANGE, alpha=0.2, linewidth=0)
    _dots(ax, search, trials, places_of(search, x), "each child")
    if x != "time":
        style.whole_ticks(ax.xaxis)
    legends.on_top(ax)
    return ax


def best_so_far(search: History, x: str) -> tuple[np.ndarray, np.ndarray]:
    """The points of the best-so-far curve, with NaN until a trial has succeeded."""
    places, run = places_of(search, x), as_run(search)
    steps = np.unique(places)
    if x == "generation":  # the last generations may have bred only repeats
        steps = np.union1d(steps, np.arange(len(search.populations))[-1:])
        errors = run.best_after("trial", places.searchsorted(steps, side="right"))
    else:
        errors = run.best_after(x, steps)
    return steps, style.known(search.traits.shown(errors))


def diversity(search: History, *, ax: Axes | None = None) -> Axes:
    """The share of genes in which two members of the population differ, on average.

    In a range they differ by degrees, and two random values differ by 1 on average.
    """
    trials_of(search)
    ax, space = style.axes(ax, "generation", "share of genes that differ"), search.space
    generations = _some_generations(search)
    if not generations:
        return style.notice(ax, "No generation has finished.")
    populations = ([one.genome for one in search.populations[at]] for at in generations)
    shares = [_difference(space, genomes) for genomes in populations]
    look = style.curve(style.GREEN)
    ax.plot(generations, shares, markevery=[-1], label="between two members", **look)
    chance = 1 - np.mean(1 / np.array(space.sizes))
    if space.conditional or space.constraints:
        rng = np.random.default_rng(0)
        chance = _difference(space, [space.sample(rng) for _ in range(100)])
    ax.axhline(chance, label="between random genomes", **style.guide(ax))
    ax.set_yticks(np.linspace(0, 1, 6))
    ax.update_datalim([(0, 0)])
    ax.autoscale_view()
    style.whole_ticks(ax.xaxis)
    legends.on_top(ax)
    return ax


def family_tree(search: History, generation: int = -1, *, ax: Axes | None = None) -> Axes:
    """The best trial up to a generation and its ancestors, with a line from parent to child."""
    search = after(search, generation)
    ax = style.axes(ax, "trial number", search.traits.label)
    if search.lowest_error == math.inf:
        return style.notice(ax, "No trial has succeeded.")
    winner, family = search.best, {search.best.number}
    trials = [trial for trial in search.history if trial.number <= winner.number]
    for trial in reversed(trials):
        if trial.number in family:
            family.update(trial.parents)
    landscape, optimum = _truth(search)
    scale_errors(ax, search, [trial.error for trial in trials], optimum)
    numbers = [trial.number for trial in trials]
    heights = _dots(ax, search, trials, np.array(numbers), "other trials")
    point = {number: (number, height) for number, height in zip(numbers, heights, strict=True)}
    ancestors = [trial for trial in trials if trial.number in family]
    links = [(point[at], point[trial.number]) for trial in ancestors for at in trial.parents]
    thickness = min(1.2, 10 / math.sqrt(len(ancestors)))
    ax.add_collection(LineCollection(links, color=style.BLUE, alpha=0.55, linewidth=thickness))
    for label, bred, marker, colour in (
        ("founders", False, "s", style.GREEN),
        ("bred ancestors", True, "o", style.BLUE),
    ):
        chosen = [point[one.number] for one in ancestors[:-1] if bool(one.parents) == bred]
        if chosen:
            ax.plot(*np.transpose(chosen), marker, color=colour, ms=5 * thickness, label=label)
    label = f"winner, trial {winner.number}: {_ranked(search, landscape, winner.error)}"
    ax.plot(*point[winner.number], "*", color=style.ORANGE, markersize=15, label=label)
    if len(family) <= MOST_NAMED:
        style.write_names(ax, {str(number): point[number] for number in sorted(family)[::-1]})
    style.optimum_line(ax, optimum)
    style.whole_ticks(ax.xaxis)
    legends.on_top(ax)
    return ax


def _truth(search: History) -> tuple[Landscape | None, float | None]:
    landscape, optimum = ground_truth([search])
    return landscape, None if optimum is None else search.traits.shown(optimum)


def _ranked(search: History, landscape: Landscape | None, error: float) -> str:
    """The error or score and, on a landscape, its place among all settings."""
    shown = format_number(search.traits.shown(error))
    if landscape is None:
        return shown
    return f"{shown} (rank {landscape.rank(error):,} of {len(landscape.errors):,})"


def places_of(search: History, x: str) -> np.ndarray:
    """Where each trial lies along the axis."""
    if x == "generation":
        return np.array([trial.generation for trial in search.history], int)
    return as_run(search).costs(x)


def generation_ends(search: History, x: str) -> np.ndarray:
    """Where each generation ends along the axis."""
    generations = np.arange(max(search.generation, 1))
    if x == "generation":
        return generations
    last_trials = places_of(search, "generation").searchsorted(generations, side="right") - 1
    return np.maximum.accumulate(places_of(search, x))[last_trials]


def scale_errors(ax: Axes, search: History, errors: Any, optimum: float | None = None) -> None:
    if not search.traits.maximized:  # a log scale would squeeze the best scores together
        style.log_if_wide(ax, "y", np.array(errors, float), optimum)


def _dots(
    ax: Axes, search: History, trials: list[Trial], places: np.ndarray, label: str
) -> np.ndarray:
    """Draw a dot for each trial and a cross for each failure, and return their heights."""
    errors = np.array([trial.error for trial in trials], float)
    failed, stopped = np.isinf(errors), np.array([trial.stopped for trial in trials])
    known = errors[~failed]
    beyond = 1.0  # where the crosses go
    if known.size:
        span = np.ptp(known) or abs(known.max()) or 1
        beyond = known.max() + 0.08 * span
    heights = search.traits.shown(np.where(failed, beyond, errors))
    look = style.dots(len(places))
    ax.plot(places, np.where(failed | stopped, math.nan, heights), label=label, **look)
    if stopped.any():
        look |= {"marker": "v", "fillstyle": "none", "markeredgewidth": 0.8}
        ax.plot(places[stopped], heights[stopped], label="stopped: its forecast", **look)
    if failed.any():
        label = "failed" if known.size else "failed: no trial succeeded"
        ax.plot(places[failed], heights[failed], "x", color=style.RED, markersize=5, label=label)
    if not known.size:
        ax.set_yticks([])
    return heights


def _some_generations(search: History) -> list[int]:
    count = len(search.populations)
    return np.linspace(0, count - 1, min(count, MOST_GENERATIONS)).round().astype(int).tolist()


def population_errors(search: History, x: str) -> np.ndarray:
    """Four rows: places along the axis, and the members' best, mean and worst result there."""
    ends, columns = generation_ends(search, x), []
    for generation in _some_generations(search):
        members = search.populations[generation]
        if errors := [one.error for one in members if not (one.failed or one.stopped)]:
            spread = min(errors), sum(errors) / len(errors), max(errors)
            columns.append([ends[generation], *map(search.traits.shown, spread)])
    return np.reshape(columns, (-1, 4)).T


def _difference(space: Space, genomes: list[Genome]) -> float:
    """The mean over all pairs and genes. A gene that only one of the two has differs by 1."""
    count, total = len(genomes), 0.0
    if count < 2:
        return 0
    columns = zip(*genomes, strict=True)
    present = zip(*map(space.present, genomes), strict=True)
    for gene, (column, exists) in enumerate(zip(columns, present, strict=True)):
        positions = sorted(compress(column, exists))
        having = len(positions)
        total += having * (count - having)
        if space.fine[gene]:
            # Each position is the upper end of `at` gaps, and the lower end of all the later ones.
            gaps = sum(place * (at - (having - 1 - at)) for at, place in enumerate(positions))
            total += 3 * gaps / space.sizes[gene]  # random values lie a third of the range apart
        else:
            equal_pairs = sum(math.comb(alike, 2) for alike in Counter(positions).values())
            total += math.comb(having, 2) - equal_pairs
    return total / math.comb(count, 2) / len(space.names)
