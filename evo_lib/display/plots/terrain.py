"""A map of the error over two genes, with the way that the search took across it."""

import math
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patheffects import withStroke
from matplotlib.ticker import LogLocator, MaxNLocator

from evo_lib import checks
from evo_lib.display import heat_maps, legends, style
from evo_lib.display.record import after
from evo_lib.evolution.space import Genome, Space
from evo_lib.experiments.landscape import Landscape
from evo_lib.experiments.toys import Toy
from evo_lib.genes.conditions import When
from evo_lib.running.history import History
from evo_lib.running.objective import Traits
from evo_lib.text import format_number

MOST_CELLS, MOST_SEEN_CELLS = 120, 24  # along each side; trials alone would not fill many
MOST_NAMED = 30
HALO = [withStroke(linewidth=2.2, foreground="white")]


def landscape_slice(
    search: History,
    x: str | None = None,
    y: str | None = None,
    *,
    generation: int = -1,
    landscape: Landscape | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The error over genes `x` and `y`, with the trials and the population after a generation.

    For a toy or a landscape (the objective, or the one given) the other genes keep the winner's
    values. Otherwise nothing is evaluated, and a cell shows the best result that was seen there.
    By default `x` and `y` are the genes with the most values.
    """
    search = after(search, generation)
    checks.instance("landscape", landscape, (Landscape, type(None)), "a Landscape")
    space, source = search.space, landscape or search.objective
    names = two_genes(space, x, y)
    genes = [space.names.index(name) for name in names]
    ax = style.axes(ax, *names)
    if search.lowest_error == math.inf:
        return style.notice(ax, "No trial has succeeded.")
    source = source.within(space) if isinstance(source, Landscape) else source
    answers_at_once = isinstance(source, Landscape | Toy)
    traits = Traits.of(source) if answers_at_once else search.traits
    held = tuple(0 if gene in genes else at for gene, at in enumerate(search.best.genome))
    if answers_at_once:
        grid, label = _looked_up(source, space, tuple(genes), held), traits.label
        if len(space.names) > 2:
            style.label_x(ax, f"{names[0]}  (other genes as in the winner)")
    else:
        grid, label = _lowest_seen(search, genes), f"best {traits.label}"
        if np.isnan(grid).all():
            return style.notice(ax, "No trial has both of these genes.")
    # The map is drawn over the genes' positions. A single gene makes a map of one row.
    columns = space.sizes[genes[0]]
    rows = space.sizes[genes[1]] if len(genes) == 2 else 1
    look: style.Look = {"extent": (-0.5, columns - 0.5, -0.5, rows - 0.5), "origin": "lower"}
    # The square root spends more of the colours on the low errors, which are the ones of interest.
    norm = PowerNorm(0.5)
    image = ax.imshow(np.atleast_2d(grid.T), heat_maps.COLOURS, norm, **look, **heat_maps.LOOK)
    bar = heat_maps.colour_bar(ax, image, label)
    ticks = norm.inverse(np.linspace(0, 1, 5)).tolist()
    bar.set_ticks(ticks, labels=[format_number(traits.shown(tick)) for tick in ticks])
    bar.ax.yaxis.set_inverted(traits.maximized)
    ax.set_yticks([])
    for side, name in zip("xy", names, strict=False):
        _name_ticks(ax, side, space[name])
    _draw_search(ax, search, genes)
    if answers_at_once and source.space == space:
        best = space.encode(source.best_params)
        elsewhere = any(best[gene] != at for gene, at in enumerate(held) if gene not in genes)
        aside = elsewhere and source.optimum not in grid
        label = "true optimum (off this slice)" if aside else "true optimum"
        ax.plot(*_places(space, genes, [best]).T, "k+", ms=11, path_effects=HALO, label=label)
    legends.on_top(ax)
    return ax


def two_genes(space: Space, x: str | None = None, y: str | None = None) -> list[str]:
    """The genes that were named and, for any that was not, the one with the most values."""
    for side, name in (("x", x), ("y", y)):
        if name is not None:
            checks.choice(side, name, space.names)
    if x is not None and x == y:
        raise ValueError(f"x and y must be two different genes, but both are {x!r}.")
    spare = [name for name in space.names if name not in (x, y)]
    spare.sort(key=lambda name: (not isinstance(space.genes[name], When), space[name].distinct))
    y = spare.pop() if y is None and spare else y
    x = spare.pop() if x is None and spare else x
    return [name for name in (x, y) if name is not None]


def _places(space: Space, genes: list[int], genomes: list[Genome]) -> np.ndarray:
    """Where each genome lies on the map; NaN if it lacks one of the genes."""
    places = np.array([[genome[gene] for gene in genes] for genome in genomes], float)
    if space.conditional:
        present = np.array(list(map(space.present, genomes)))
        places[~present[:, genes].all(axis=1)] = math.nan
    return np.pad(places, [(0, 0), (0, 2 - len(genes))])  # with a single gene, y is 0


@lru_cache(maxsize=4)  # the workbench draws one map again and again
def _looked_up(source: Any, space: Space, genes: tuple[int, ...], held: Genome) -> np.ndarray:
    """The error in the middle of each cell, with the other genes as in `held`."""
    positions = [[at] for at in held]
    for gene in genes:
        size, cells = space.sizes[gene], min(space.sizes[gene], MOST_CELLS)
        positions[gene] = [int((cell + 0.5) * size / cells) for cell in range(cells)]
    genomes = list(product(*positions))
    if isinstance(source, Landscape):
        errors = source.metrics["error"][np.ix_(*positions)].ravel()
    else:
        errors = np.array([source(space.decode(genome)) for genome in genomes])
    errors = np.where(list(map(space.allows, genomes)), errors, math.nan)
    grid = errors.reshape([len(positions[gene]) for gene in sorted(genes)])
    return grid if list(genes) == sorted(genes) else grid.T


def _lowest_seen(search: History, genes: list[int]) -> np.ndarray:
    trials = [trial for trial in search.history if not trial.stopped]
    sizes = np.array([search.space.sizes[gene] for gene in genes])
    grid = np.full(np.where(sizes > MOST_CELLS, MOST_SEEN_CELLS, sizes), math.nan)
    places = _places(search.space, genes, [trial.genome for trial in trials])[:, : len(genes)]
    drawn, errors = ~np.isnan(places[:, 0]), np.array([trial.error for trial in trials], float)
    cells = ((places[drawn] + 0.5) * grid.shape / sizes).astype(int)
    np.fmin.at(grid, tuple(cells.T), errors[drawn])
    return grid


def _name_ticks(ax: Axes, side: str, gene: Any) -> None:
    if not gene.fine:
        style.named_ticks(ax, side, gene, most=11)
        return
    low, high = gene[0], gene[-1]
    is_vast = gene.log and high > 50 * low
    locator = LogLocator(numticks=8) if is_vast else MaxNLocator(6, integer=isinstance(low, int))
    positions = []
    for value in map(float, locator.tick_values(low, high)):
        with suppress(ValueError):  # it lies outside the gene, or between two of its steps
            positions.append(gene.position(value))
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_ticks(positions, [style.plain(gene[at]) for at in positions])


def _draw_search(ax: Axes, search: History, genes: list[int]) -> None:
    """Marks that are small or hollow, so that the colours stay in view."""
    space, trials, members = search.space, list(search.history), search.population
    places = _places(space, genes, [trial.genome for trial in trials])
    tried = np.unique(places, axis=0)
    dot = np.clip(35 / math.sqrt(len(tried)), 1.2, 3.5)
    ax.plot(*tried.T, "ko", markersize=dot, markeredgewidth=0, alpha=0.7, label="tried")
    errors = np.array([math.inf if trial.stopped else trial.error for trial in trials])
    records = errors < np.minimum.accumulate([math.inf, *errors[:-1]])
    ax.plot(*places[records].T, ".-", color=style.RED, ms=4, linewidth=1, label="best so far")
    ring: style.Look = {"markersize": 7, "fillstyle": "none", "path_effects": HALO}
    places = _places(space, genes, [member.genome for member in members])
    ax.plot(*places.T, "ko", markeredgewidth=0.7, label="population", **ring)
    star: style.Look = {"color": style.RED, "markersize": 9, "path_effects": HALO}
    label = f"winner, trial {search.best.number}"
    place = _places(space, genes, [search.best.genome])
    if np.isnan(place).any():
        label += " (it lacks one of these genes)"
    ax.plot(*place.T, "*", label=label, **star)
    if len(members) <= MOST_NAMED:
        named = {str(member.number): place for member, place in zip(members, places, strict=True)}
        style.write_names(ax, named, color="black", path_effects=HALO)
