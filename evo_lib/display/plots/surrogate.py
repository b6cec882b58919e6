"""What the surrogate of `Guided` expects along each gene, and which trial it chooses next."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from evo_lib.display import legends, style
from evo_lib.display.record import after
from evo_lib.evolution.strategy import State
from evo_lib.running.history import History
from evo_lib.strategies.guided import Guided
from evo_lib.strategies.surrogate import Belief, Surrogate, fitted_weights, one_thread
from evo_lib.text import format_number

POINTS = 50  # along one gene
PANEL = 90  # the least width of one gene's panel, in points
MARGIN = 0.12  # of a panel's width, on each side
HILL_HEIGHT = 0.13  # of the plot's height, for the promise


def belief(search: History, generation: int = -1, *, ax: Axes | None = None) -> Axes:
    """What `Guided` expects after a generation, along the genes that it finds most important.

    In each panel one gene varies, and the others are as in the trial that it chooses next.
    For a search with another strategy, this shows what `Guided` would make of its trials.
    """
    search, ax = after(search, generation), style.axes(ax)
    if not search.populations or search.lowest_error == np.inf or search.space.size == 1:
        return style.notice(ax, "There is nothing to learn from yet.")
    space, generation = search.space, search.generation
    trials = [trial for trial in search.history if trial.generation < generation]
    seen = {space.setting(trial.genome): trial.number for trial in trials}
    state = State(space, generation, trials, search.populations, seen)
    strategy, choice = search.strategy, "next trial"
    if not isinstance(strategy, Guided):
        strategy, choice = Guided(), "Guided would try"
    chosen = next(strategy.breed(state, np.random.default_rng([search.seed, generation]))).genome
    with one_thread():
        surrogate, weights = Surrogate.of(state), fitted_weights(state)
        expected = Belief(surrogate, weights, [])

    reach, trend, _, _ = surrogate.unpack(weights)
    by_importance = dict.fromkeys(surrogate.features.genes[np.argsort(-reach - trend)].tolist())
    room = max(int(style.size(ax)[0] / PANEL), 1)
    present = space.present(chosen)
    genes = sorted([gene for gene in by_importance if present[gene]][:room])
    learnt = [trials[number].genome for number in surrogate.numbers]
    has_gene, ticks = np.array([space.present(genome) for genome in learnt]), {}
    for panel, gene in enumerate(genes):
        size, values = space.sizes[gene], space[space.names[gene]]
        genomes = np.tile(chosen, (min(size, POINTS), 1))
        genomes[:, gene] = np.linspace(0, size - 1, len(genomes)).round()
        _draw_panel(ax, _place(genomes[:, gene], size, panel), expected, genomes)
        places = _place(np.array(learnt)[has_gene[:, gene], gene], size, panel)
        ax.plot(places, surrogate.values[has_gene[:, gene]], label="trials", **style.dots(0))
        place = _place(chosen[gene], size, panel)
        ax.axvline(place, 0, 0.15, color=style.RED, linewidth=3, label=choice)
        for position in range(size) if size <= 3 else (0, size // 2, size - 1):
            value = values[position]
            text = f"{value:.2g}" if isinstance(value, float) else style.plain(value, 7)
            ticks[_place(position, size, panel)] = text
    ax.set_xticks(list(ticks), list(ticks.values()), size=style.SMALL - 1)
    names = [style.plain(space.names[gene], 18) for gene in genes]
    ax.set_xticks(np.arange(len(genes)) + 0.5, names, minor=True)
    ax.tick_params("x", which="minor", length=0, pad=18, labelcolor=style.ink(ax))
    ax.xaxis.remove_overlapping_locs = False
    ax.set_xlim(0, len(genes) or 1)
    _error_axis(ax, search, surrogate)
    legends.on_top(ax)
    return ax


def _place(positions: Any, size: int, panel: int) -> Any:
    """Where a gene's positions lie across the plot, on which each panel is 1 wide."""
    return panel + MARGIN + (1 - 2 * MARGIN) * (positions + 0.5) / size


def _draw_panel(ax: Axes, x: np.ndarray, expected: Belief, genomes: np.ndarray) -> None:
    with one_thread():
        (mean, deviation), promise = expected.predict(genomes), expected.promise(genomes)
    if len(x) <= 8:  # a few values, with nothing between them
        x = (x[:, None] + np.array([-0.5, 0.5]) * (x[1] - x[0])).ravel()
        mean, deviation, promise = (part.repeat(2) for part in (mean, deviation, promise))
    ax.plot(x, mean, color=style.BLUE, linewidth=2, label="expected")
    band: style.Look = {"color": style.BLUE, "alpha": 0.18, "linewidth": 0}
    ax.fill_between(x, mean - deviation, mean + deviation, label="± 1 deviation", **band)
    hill: style.Look = {"color": style.ORANGE, "alpha": 0.7, "linewidth": 0, "label": "promise"}
    heights = HILL_HEIGHT * promise / (promise.max() or 1)
    ax.fill_between(x, heights, transform=ax.get_xaxis_transform(), **hill)


def _error_axis(ax: Axes, search: History, surrogate: Surrogate) -> None:
    """The surrogate's own scale, which spreads out the good errors, named by real errors."""
    succeeded = np.isfinite(surrogate.errors)
    values, errors = np.sort(surrogate.values[succeeded]), np.sort(surrogate.errors[succeeded])
    ticks = np.unique(np.linspace(values[0], values[-1], 5))
    shown = search.traits.shown(np.interp(ticks, values, errors))
    ax.set_yticks(ticks, [format_number(value) for value in shown])
    style.label_y(ax, f"{search.traits.label} (uneven scale)")
    ax.update_datalim([(0, ax.dataLim.y0 - 0.2 * ax.dataLim.height)])  # room for the promise
    ax.autoscale_view()
