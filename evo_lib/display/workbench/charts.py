"""Curves as plain data, for chart.js."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from evo_lib.display import plots, style
from evo_lib.display.plots.course import best_so_far, generation_ends, places_of, population_errors
from evo_lib.display.workbench.earlier import Earlier
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.experiments.landscape import ground_truth
from evo_lib.experiments.results import Comparison
from evo_lib.running.history import History

Chart = dict[str, Any]
MOST_POINTS = 600


def series(kind: str, label: str, colour: str, *columns: Any, dashes: Any = ()) -> dict[str, Any]:
    points = np.column_stack(columns).astype(float)
    points = points[np.isfinite(points).all(1)]
    if len(points) > MOST_POINTS:
        points = points[np.linspace(0, len(points) - 1, MOST_POINTS).astype(int)]
    look = {"kind": kind, "label": label, "colour": colour, "dashes": " ".join(map(str, dashes))}
    return look | {"points": points.tolist()}


def chart(title: str, across: str, end: float, drawn: list[Any], cursor: Any = None) -> Chart:
    drawn = [one for one in drawn if one["points"]]
    end = max(end, 1, *(one["points"][-1][0] for one in drawn))
    return {"title": title, "across": across, "end": end, "series": drawn, "cursor": cursor}


def course(search: History, recipe: Recipe, earlier: Earlier, generation: int, full: bool) -> Chart:
    """The best so far and the population, beside the earlier searches."""
    x, shown = earlier.axis(recipe), search.traits.shown
    end = recipe.generations if x == "generation" else search.trials_after(recipe.generations)
    drawn = []
    optimum = ground_truth([search])[1] if full else None
    if optimum is not None:
        level = [shown(optimum)] * 2
        drawn.append(series("line", "true optimum", style.GREY, [0, end], level, dashes=(1, 3)))
    for kept in earlier.beside(recipe):
        (dashes, colour), label = kept.look, earlier.label(kept.recipe, recipe)
        drawn.append(series("step", label, colour, *kept.curves[x], dashes=dashes))
    ends, low, mean, high = population_errors(search, x)
    drawn.append(series("band", "", style.ORANGE, ends, low, high))
    drawn.append(series("line", "population mean and range", style.ORANGE, ends, mean))
    if full:
        errors = np.array([np.nan if trial.stopped else trial.error for trial in search.history])
        drawn.append(series("dots", "each child", style.GREY, places_of(search, x), shown(errors)))
    now = f": {earlier.label(recipe, recipe)}" if earlier.beside(recipe) else ""
    drawn.append(series("best", f"best so far{now}", style.BLUE, *best_so_far(search, x)))
    return chart(search.traits.label, x, end, drawn, int(generation_ends(search, x)[generation]))


def course_for_print(search: History, recipe: Recipe, earlier: Earlier, ax: Axes) -> None:
    """The same curves by matplotlib, each named in a legend below the plot."""
    x, lines, labels = earlier.axis(recipe), [], []
    for kept in earlier.beside(recipe):
        dashes, colour = kept.look
        look: style.Look = {"color": colour, "linestyle": (0, dashes), "linewidth": 1.2}
        lines += ax.step(*kept.curves[x], where="post", **look)
        labels.append(style.plain(earlier.label(kept.recipe, recipe), 70))
    plots.convergence(search, x, ax=ax)
    ax.set_title(style.plain(", ".join(recipe.phrases.values()), 400), size=style.SMALL, wrap=True)
    if lines:
        place: style.Look = {"loc": "outside lower left", "ncols": 2, "frameon": False}
        ax.figure.legend(lines, labels, fontsize=style.SMALL - 1, **place)


def learning(number: int, curves: pd.DataFrame) -> Chart:
    colours = {name: style.GREY if name == "training" else style.BLUE for name in curves}
    drawn = [series("line", name, colours[name], curves.index, curves[name]) for name in curves]
    return chart(f"How trial {number} learnt", "epoch", 1, drawn)


def race(comparison: Comparison | None) -> Chart:
    if comparison is None:
        return chart("Best so far", "trial", 1, [])
    trials, drawn = np.arange(1, comparison.budget + 1), []
    for name, colour in zip(reversed(comparison.curves), [style.ORANGE, style.BLUE], strict=False):
        low, median, high = comparison.band(name)
        drawn.append(series("band", "", colour, trials, low, high))
        drawn.append(series("best", name, colour, trials, median))
    title = f"Best so far, median and middle half of {len(comparison.seeds)} seeds"
    return chart(title, "trial", comparison.budget, drawn)
