"""Many seeds at once: the plots of a comparison and of a sweep."""

import math

import numpy as np
from matplotlib.axes import Axes

from evo_lib import checks
from evo_lib.display import style
from evo_lib.experiments.results import Comparison, Sweep

MOST_CURVES, MOST_POINTS = 12, 1000
MEASURES = ("median_error", "median_rank", "success_rate", "trials_to_target")


def comparison(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Each strategy's best error so far: the median over the seeds, in a band with half of them."""
    names, seeds = _contestants(result)
    ax = style.axes(ax, f"trials (median and middle half of {seeds})", f"best {result.label}")
    trials = np.unique(np.linspace(1, result.budget, MOST_POINTS).round().astype(int))
    bands = _known(np.array([result.band(name) for name in names])[..., trials - 1])
    if np.isnan(bands[:, 1]).all():
        return style.notice(ax, "In most searches no trial succeeded.")
    style.log_if_wide(ax, "y", bands, result.optimum)
    for at, (name, (low, median, high)) in enumerate(zip(names, bands, strict=True)):
        colour, dashes = _colour(at), style.DASHES[at % len(style.DASHES)]
        ax.fill_between(trials, low, high, color=colour, alpha=0.15, linewidth=0)
        marker = "o" if len(trials) == 1 else ""
        look: style.Look = style.curve(colour) | {"linestyle": dashes, "marker": marker}
        ax.plot(trials, median, label=style.plain(name, 45), **look)
    style.optimum_line(ax, result.optimum)
    style.whole_ticks(ax.xaxis)
    style.legend(ax, ax.lines)  # or matplotlib would leave out a name that starts with "_"
    return ax


def distributions(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Where each seed ended, with a box from quartile to quartile and a bar at the median."""
    names, seeds = _contestants(result)
    xlabel = f"a dot for each of {seeds}, after {result.budget:,} trials"
    ax = style.axes(ax, xlabel, f"best {result.label}")
    finals = _known(np.array([result.finals[name] for name in names]))
    style.log_if_wide(ax, "y", finals, result.optimum)
    for at, (name, errors) in enumerate(zip(names, finals, strict=True)):
        low, median, high = _known(np.array(result.band(name))[:, -1])
        ax.fill_between([at - 0.35, at + 0.35], low, high, color=_colour(at), alpha=0.2, lw=0)
        ax.plot([at - 0.35, at + 0.35], [median] * 2, color=_colour(at), linewidth=2.5)
        places = at + np.linspace(-0.3, 0.3, len(errors) + 2)[1:-1]
        look: style.Look = style.dots(len(errors)) | {"color": _colour(at), "alpha": 0.8}
        ax.plot(places, errors, **look)
        if failures := np.isnan(errors).sum():
            names[at] = f"{style.short(name, 12)} ({failures} failed)"
    ax.set_xlim(-0.6, len(names) - 0.4)
    style.named_ticks(ax, "x", names)
    style.optimum_line(ax, result.optimum)
    if result.optimum is not None:
        style.legend(ax)
    return ax


def sweep(result: Sweep, measure: str = "median_error", *, ax: Axes | None = None) -> Axes:
    """A heat map over the swept settings, the first of them upwards. Brighter is better.

    measure: "median_error", "success_rate", "trials_to_target" or, on a landscape, "median_rank".
    """
    checks.instance("result", result, Sweep, "what evo.sweep returns")
    summary, (up, *across) = result.summary(), result.settings
    label = checks.choice("measure", measure, [name for name in MEASURES if name in summary])
    label = label.replace("_", " ").replace("error", result.label)
    if measure != "median_error" and "recorded" in result.label:
        label += " (recorded)"
    runs = f"({len(result.seeds):,} seeds of {result.budget:,} trials)"
    ax = style.axes(ax, f"{', '.join(across)} {runs}", up)
    values = summary[measure].to_numpy(float).reshape(result.grid.sizes[0], -1)
    colours = style.ERROR_COLOURS.removesuffix("_r" * (measure == "success_rate"))
    image = ax.imshow(values, colours, origin="lower", **style.HEAT_MAP)
    style.colour_bar(ax, image, label)
    style.write_cells(ax, image, [[_number(value) for value in row] for row in values])
    columns = summary[across].to_numpy(object)[: values.shape[1]]
    style.named_ticks(ax, "x", [", ".join(map(style.short, column)) for column in columns])
    style.named_ticks(ax, "y", result.grid[up])
    return ax


def _contestants(result: Comparison) -> tuple[list[str], str]:
    """The strategies to draw, and in words what is drawn."""
    checks.instance("result", result, Comparison, "what evo.compare returns")
    finals, count = result.finals, len(result.seeds)
    seeds = f"{count:,} seed{'s' * (count > 1)}"
    if len(finals) <= MOST_CURVES:
        return list(finals), seeds
    best = sorted(finals, key=lambda name: np.median(finals[name]))[: len(style.PALETTE)]
    return best, f"{seeds}; best {len(best)} of {len(finals):,} strategies"


def _colour(at: int) -> str:
    return style.PALETTE[at % len(style.PALETTE)]


def _known(errors: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(errors), errors, math.nan)


def _number(value: float) -> str:
    return "–" if value == math.inf else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
