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
from evo_lib.display import style
from evo_lib.display.plots.course import moment
from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.trial import Trial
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
    trials, members, winner = moment(search, generation)
    checks.instance("landscape", landscape, (Landscape, type(None)), "a Landscape")
    space, source = search.space, landscape or search.objective
    names = _two_genes(space, x, y)
    ax = style.axes(ax, *names)
    if winner is None:
        return style.notice(ax, "No trial has succeeded.")
    source = source.within(space) if isinstance(source, Landscape) else source
    answers_at_once = isinstance(source, Landscape | Toy)
    traits = Traits.of(source) if answers_at_once else search.traits
    sheet = Sheet(space, names, MOST_CELLS if answers_at_once else MOST_SEEN_CELLS)
    if answers_at_once:
        grid, label = sheet.looked_up(source, winner.genome), traits.label
        if len(space.names) > 2:
            style.label_x(ax, f"{names[0]}  (other genes as in the winner)")
    else:
        grid, label = sheet.lowest_seen(trials), f"best {traits.label}"
    # The square root spends more of the colours on the low errors, which are the ones of interest.
    look: style.Look = {"norm": PowerNorm(0.5), "origin": "lower", **style.HEAT_MAP}
    bar = style.colour_bar(ax, ax.imshow(grid.T, style.colours(), **look), label)
    ticks = bar.norm.inverse(np.linspace(0, 1, 5)).tolist()
    bar.set_ticks(ticks, labels=[format_number(traits.shown(tick)) for tick in ticks])
    bar.ax.yaxis.set_inverted(traits.maximized)
    sheet.name_ticks(ax)
    _draw_search(ax, sheet, trials, members, winner)
    if isinstance(source, Landscape) or (answers_at_once and source.space == space):
        best = space.encode(source.best_params)
        aside = sheet.through(best) != sheet.through(winner.genome) and source.optimum not in grid
        label = "true optimum (off this slice)" if aside else "true optimum"
        ax.plot(*sheet.places([best]).T, "k+", markersize=11, path_effects=HALO, label=label)
    style.legend(ax)
    return ax


class Sheet:
    """Two genes of a space, or one, cut into the columns and rows of a map."""

    def __init__(self, space: Space, names: list[str], most: int) -> None:
        self.space, self.names = space, names
        self.genes = [space.names.index(name) for name in names]
        self.sizes = np.array([space.sizes[gene] for gene in self.genes])
        self.cells = np.where(self.sizes > MOST_CELLS, most, self.sizes)
        self.shape = (*self.cells, 1)[:2]
        # The position in the middle of each column, and of each row.
        self.middles = tuple(
            tuple(((np.arange(count) + 0.5) * size / count).astype(int).tolist())
            for count, size in zip(self.cells, self.sizes, strict=True)
        )

    def places(self, genomes: list[Genome]) -> np.ndarray:
        """Where each genome lies on the map; NaN if it lacks one of the genes."""
        positions = np.array(genomes, float)[:, self.genes]
        if self.space.conditional:
            present = np.array(list(map(self.space.present, genomes)))[:, self.genes]
            positions[~present.all(axis=1)] = math.nan
        places = (positions + 0.5) * self.cells / self.sizes - 0.5
        return np.pad(places, [(0, 0), (0, 2 - len(self.genes))])

    def through(self, genome: Genome) -> Genome:
        """The genome's positions in the other genes, with 0 in the map's own."""
        return tuple(0 if gene in self.genes else at for gene, at in enumerate(genome))

    def looked_up(self, source: Any, genome: Genome) -> np.ndarray:
        others = enumerate(self.through(genome))
        middles = dict(zip(self.genes, self.middles, strict=True))
        errors = _errors(source, self.space, tuple(middles.get(gene, (at,)) for gene, at in others))
        if self.genes != sorted(self.genes):
            return errors.reshape(self.shape[::-1]).T
        return errors.reshape(self.shape)

    def lowest_seen(self, trials: list[Trial]) -> np.ndarray:
        trials = [trial for trial in trials if not trial.stopped]
        places, grid = (
            self.places([trial.genome for trial in trials]),
            np.full(self.shape, math.nan),
        )
        drawn, errors = (
            ~np.isnan(places).any(axis=1),
            np.array([one.error for one in trials], float),
        )
        np.fmin.at(grid, tuple(places[drawn].round().astype(int).T), errors[drawn])
        return grid

    def name_ticks(self, ax: Axes) -> None:
        ax.set_yticks([])
        for side, name, middles in zip("xy", self.names, self.middles, strict=False):
            gene = self.space[name]
            if not gene.fine:
                style.named_ticks(ax, side, [gene[at] for at in middles], most=11)
                continue
            values = _round_values(gene)
            places = [gene.position(value) / len(gene) * len(middles) - 0.5 for value in values]
            getattr(ax, f"set_{side}ticks")(places, map(style.plain, values))


@lru_cache(maxsize=4)  # the workbench draws one map again and again
def _errors(source: Any, space: Space, positions: tuple[tuple[int, ...], ...]) -> np.ndarray:
    """The error of every genome that is made of these positions."""
    if isinstance(source, Landscape):
        errors = source.metrics["error"][np.ix_(*positions)].ravel()
    else:
        errors = np.array([source(space.decode(genome)) for genome in product(*positions)])
    return np.where(list(map(space.allows, product(*positions))), errors, math.nan)


def _round_values(gene: Any) -> list[float]:
    """Values of a range or a distribution that make good ticks."""
    low, high = gene[0], gene[-1]
    is_vast = gene.log and high > 50 * low
    locator = LogLocator(numticks=8) if is_vast else MaxNLocator(6, integer=isinstance(low, int))
    values = []
    for value in map(float, locator.tick_values(low, high)):
        with suppress(ValueError):  # it lies outside, or between two steps
            values.append(gene[gene.position(value)])
    return values


def _two_genes(space: Space, x: str | None, y: str | None) -> list[str]:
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


def _draw_search(
    ax: Axes, sheet: Sheet, trials: list[Trial], members: list[Trial], winner: Trial
) -> None:
    """Marks that are small or hollow, so that the colours stay in view."""
    places = sheet.places([trial.genome for trial in trials])
    tried, cell = np.unique(places, axis=0), min(np.divide(style.size(ax), sheet.shape))
    dot = min(3.5, max(cell / 2, 30 / math.sqrt(len(tried)), 1))
    ax.plot(*tried.T, "ko", markersize=dot, markeredgewidth=0, alpha=0.7, label="tried")
    errors = np.array([math.inf if trial.stopped else trial.error for trial in trials])
    records = errors < np.minimum.accumulate([math.inf, *errors[:-1]])
    ax.plot(*places[records].T, ".-", color=style.RED, ms=4, linewidth=1, label="best so far")
    ring: style.Look = {"markersize": 7, "fillstyle": "none", "path_effects": HALO}
    places = sheet.places([member.genome for member in members])
    ax.plot(*places.T, "ko", markeredgewidth=0.7, label="population", **ring)
    star: style.Look = {"color": style.RED, "markersize": 9, "path_effects": HALO}
    ax.plot(*sheet.places([winner.genome]).T, "*", label=f"winner, trial {winner.number}", **star)
    if len(members) <= MOST_NAMED:
        named = {str(member.number): place for member, place in zip(members, places, strict=True)}
        style.write_names(ax, named, color="black", path_effects=HALO)
