"""A map of the error over two genes, with the way that the search took across it."""

import math
from itertools import product
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patheffects import withStroke

from evo_lib import checks
from evo_lib.display import style
from evo_lib.display.plots.course import ground_truth, trials_of
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import as_metrics
from evo_lib.experiments.landscape import Landscape
from evo_lib.experiments.toys import Toy
from evo_lib.running.history import History
from evo_lib.running.search import Objective

MOST_CELLS = 120  # along each side
HALO = [withStroke(linewidth=3, foreground="white")]


def landscape_slice(
    search: History,
    x: str | None = None,
    y: str | None = None,
    *,
    landscape: Landscape | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The error over genes `x` and `y`, with every trial and the path of the best so far.

    For a toy or a landscape (the objective, or the one given) the other genes keep the winner's
    values. Otherwise nothing is evaluated, and a cell shows the lowest error that was seen there.
    By default `x` and `y` are the genes with the most values.
    """
    trials, space = trials_of(search), search.space
    checks.instance("landscape", landscape, (Landscape, type(None)), "a Landscape")
    names = _two_genes(space, x, y)
    ax = style.axes(ax, *names)
    if search.lowest_error == math.inf:
        return style.notice(ax, "No trial has succeeded.")

    stride = np.array([math.ceil(len(space[name]) / MOST_CELLS) for name in names])
    values = [space[name][::step] for name, step in zip(names, stride, strict=True)]
    genes = [space.names.index(name) for name in names]

    def cells(genomes: list[Genome]) -> np.ndarray:
        """Column and row of each genome. A single gene makes a map of one row."""
        places = np.array([[genome[gene] for gene in genes] for genome in genomes]) // stride
        return np.pad(places, [(0, 0), (0, 2 - len(genes))])

    visited = cells([trial.genome for trial in trials])
    errors = np.array([trial.error for trial in trials], float)
    source = landscape.within(space) if landscape else ground_truth(search) or search.objective
    label, grid = style.error_label(source), np.full([*map(len, values), 1][:2], math.nan)
    optimum = None
    if isinstance(source, Landscape | Toy):  # both answer at once
        winner, look_up = search.best.params, cast(Objective, source)
        settings = [winner | dict(zip(names, pair, strict=True)) for pair in product(*values)]
        grid.flat[:] = [as_metrics(look_up(setting))["error"] for setting in settings]
        if isinstance(source, Landscape):
            optimum = cells([space.encode(source.best_params)])
        elif grid.min() == source.optimum:
            optimum = np.argwhere(grid == source.optimum)
        if len(space.names) > 2:
            ax.set_xlabel(f"{ax.get_xlabel()}  (other genes as in the winner)")
    else:
        np.fmin.at(grid, tuple(visited.T), errors)
        label = f"lowest {label}"
    # The square root spends more of the colours on the low errors, which are the ones of interest.
    look: style.Look = {"norm": PowerNorm(0.5), "origin": "lower", **style.HEAT_MAP}
    bar = style.colour_bar(ax, ax.imshow(grid.T, style.ERROR_COLOURS, **look), label)
    bar.set_ticks(bar.norm.inverse(np.linspace(0, 1, 5)).tolist())
    for side, shown in zip("xy", [*values, [""]], strict=False):
        style.named_ticks(ax, side, shown, most=11)
    _draw_path(ax, visited, errors, cells([search.best.genome]))
    if optimum is not None:
        ring: style.Look = {"markersize": 16, "fillstyle": "none", "path_effects": HALO}
        aside = isinstance(source, Landscape) and source.optimum not in grid
        ax.plot(*optimum.T, "ko", label="true optimum" + " (off this slice)" * aside, **ring)
    style.legend(ax)
    return ax


def _two_genes(space: Space, x: str | None, y: str | None) -> list[str]:
    """The genes that were named and, for any that was not, the one with the most values."""
    for side, name in (("x", x), ("y", y)):
        if name is not None:
            checks.choice(side, name, space.names)
    if x is not None and x == y:
        raise ValueError(f"x and y must be two different genes, but both are {x!r}.")
    spare = [name for name in space.names if name not in (x, y)]
    spare.sort(key=lambda name: len(space.genes[name]))
    y = spare.pop() if y is None and spare else y
    x = spare.pop() if x is None and spare else x
    return [name for name in (x, y) if name is not None]


def _draw_path(ax: Axes, visited: np.ndarray, errors: np.ndarray, winner: np.ndarray) -> None:
    tried = np.unique(visited, axis=0)
    dot: style.Look = {"color": "black", "markeredgecolor": "white", "markeredgewidth": 0.6}
    ax.plot(*tried.T, "o", markersize=4 if len(tried) < 500 else 2, label="tried", **dot)
    records = errors < np.minimum.accumulate([math.inf, *errors[:-1]])
    line: style.Look = {"color": style.RED, "path_effects": HALO}
    ax.plot(*visited[records].T, "o-", markersize=4, linewidth=1.6, label="best so far", **line)
    ax.plot(*winner.T, "*", markersize=12, label="winner", **line)
