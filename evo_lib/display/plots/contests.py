"""Many runs at once: the plots of a comparison, of several, and of a sweep."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import FillBetweenPolyCollection

from evo_lib import checks
from evo_lib.display import heat_maps, legends, style
from evo_lib.experiments.comparison import Sweep
from evo_lib.experiments.ranks import expected_ranks, strategies_of
from evo_lib.experiments.results import Comparison
from evo_lib.experiments.runs import UNITS
from evo_lib.experiments.significance import mean_interval, quartiles
from evo_lib.text import counted, format_number

MOST_CURVES, MOST_POINTS = 12, 500
BANDS = {"quartiles": "median and quartiles", "mean": "mean and 95% interval"}


def comparison(
    result: Comparison,
    x: str | None = None,
    y: str | None = None,
    band: str = "quartiles",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each strategy's best result so far, over its runs. A line ends with its shortest run.

    x: "trial", "epoch" or "time". By default, the unit of the comparison's budget.
    y: "error", "score" or "distance" from the optimum. By default, what the objective returns.
    band: "quartiles" around the median, or "mean" with its 95% interval.
    """
    names, runs = _contestants(result)
    x = checks.choice("x", x or result.x, UNITS)
    spread = quartiles if checks.choice("band", band, BANDS) == "quartiles" else mean_interval
    label, offset, sign = _vertical(result, y)
    ax = style.axes(ax, UNITS[x], label)
    amounts = {name: _amounts(result, name, x) for name in names}
    bands = [
        style.known(offset + sign * spread(result.errors(name, x, amounts[name]))) for name in names
    ]
    middles = np.concatenate([middle for _, middle, _ in bands])
    if np.isnan(middles).all():
        return style.notice(
            ax, "In too many searches no trial\nsucceeded before the shortest ended."
        )
    optimum = None
    if result.optimum is not None:
        optimum = offset + sign * result.shown(result.optimum)
    if sign > 0:
        # The results count too, so that a plot by epochs and one by time get the same scale.
        results = np.concatenate([result.final_errors[name] for name in names])
        style.log_if_wide(ax, "y", np.append(middles, offset + results), optimum)
    for at, (name, (low, middle, high)) in enumerate(zip(names, bands, strict=True)):
        look = style.contestant(at, len(middle))
        _band(ax, amounts[name], low, high, look["color"])
        ax.step(amounts[name], middle, where="post", label=style.plain(name, 45), **look)
    if y != "distance":
        style.optimum_line(ax, optimum)
    corner = "upper right" if sign > 0 else "lower right"
    return _finish(ax, result, x, corner, f"{BANDS[band]}, {runs}")


def success(
    result: Comparison, x: str | None = None, target: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """The share of each strategy's runs that have reached the target. `x` is as in `comparison`."""
    names, runs = _contestants(result)
    x = checks.choice("x", x or result.x, UNITS)
    target = result.target if target is None else checks.number("target", target)
    ax = style.axes(ax, UNITS[x], f"runs that reached {result.label} {format_number(target)}")
    for at, name in enumerate(names):
        amounts = _amounts(result, name, x)
        shares = result.reached(result.errors(name, x, amounts), target).mean(axis=0)
        look = style.contestant(at, len(amounts))
        ax.step(amounts, shares, where="post", label=style.plain(name, 45), **look)
    ax.update_datalim([(0, 0), (0, 1)], updatex=False)
    ax.set_yticks(np.linspace(0, 1, 5), ["0%", "25%", "50%", "75%", "100%"])
    return _finish(ax, result, x, "upper left", runs)


def ranks(results: Mapping[str, Comparison], *, ax: Axes | None = None) -> Axes:
    """Each strategy's mean rank over several problems, trial by trial. See `evo.mean_ranks`."""
    names = strategies_of(results)
    ax = style.axes(ax, UNITS["trial"], "mean rank (1 is best)")
    trials = _spread(min(result.curves[names[0]].shape[1] for result in results.values()), "trial")
    each = [
        expected_ranks([result.errors(name, "trial", trials) for name in names])
        for result in results.values()
    ]
    for at, (name, means) in enumerate(zip(names, np.mean(each, axis=0), strict=True)):
        ax.plot(trials, means, label=style.plain(name, 45), **style.contestant(at, len(trials)))
    ax.update_datalim([(1, 1), (1, len(names))])
    ax.set_yticks(range(1, len(names) + 1))
    style.whole_ticks(ax.xaxis)
    legends.in_corner(ax, "upper right", counted(len(results), "problem"))
    return ax


def distributions(result: Comparison, *, ax: Axes | None = None) -> Axes:
    """Where each run ended, with a box from quartile to quartile and a bar at the median."""
    names, runs = _contestants(result)
    ax = style.axes(ax, f"{runs}, after {result.extent}", f"best {result.label}")
    finals = [result.finals[name] for name in names]
    if not result.maximized:
        style.log_if_wide(ax, "y", np.concatenate(finals), result.optimum)
    for at, values in enumerate(finals):
        low, median, high = style.known(quartiles(values))
        colour = style.contestant(at, 1)["color"]
        ax.fill_between([at - 0.35, at + 0.35], low, high, color=colour, alpha=0.2, linewidth=0)
        ax.plot([at - 0.35, at + 0.35], [median] * 2, color=colour, linewidth=2.5)
        places = at + np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
        ax.plot(places, style.known(values), **style.dots(len(values), colour))
        if failures := np.isinf(values).sum():
            names[at] = f"{style.short(names[at], 12)} ({failures} failed)"
    ax.set_xlim(-0.6, len(names) - 0.4)
    style.named_ticks(ax, "x", names)
    style.optimum_line(ax, result.optimum)
    legends.on_top(ax)
    return ax


def sweep(result: Sweep, measure: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A heat map over the swept settings, the first of them upwards. Brighter is better.

    measure: a column of the summary, such as "success_rate". By default, the median result.
    """
    checks.instance("result", result, Sweep, "what evo.sweep returns")
    summary, (up, *across) = result.summary(), result.settings
    median, *others = summary.columns[len(result.settings) :]
    measure = checks.choice("measure", measure or median, [median, *others])
    label = f"median {result.label}" if measure == median else measure.replace("_", " ")
    if measure != median and result.landscape is not None:
        label += " (recorded)"
    ax = style.axes(ax, f"{', '.join(across)} ({result.repeats} of {result.extent})", up)
    values = summary[measure].to_numpy(float).reshape(result.grid.sizes[0], -1)
    is_score = result.maximized and measure not in ("median_rank", "trials_to_target")
    columns = [", ".join(map(style.short, one)) for one in summary[across].to_numpy(object)]
    higher_is_better = is_score or measure == "success_rate"
    heat_maps.table(
        ax, values, columns[: values.shape[1]], result.grid[up], label, higher_is_better
    )
    return ax


def _contestants(result: Comparison) -> tuple[list[str], str]:
    """The strategies to draw, and in words what is drawn."""
    checks.instance("result", result, Comparison, "what evo.compare returns")
    if len(result.runs) <= MOST_CURVES:
        return list(result.runs), result.repeats
    best = result.ranking[: len(style.PALETTE)]
    return best, f"{result.repeats}; best {len(best)} of {len(result.runs):,} strategies"


def _vertical(result: Comparison, y: str | None) -> tuple[str, float, int]:
    """The axis's label, and the offset and sign that turn an error into a height."""
    own = "score" if result.maximized else "error"
    if checks.choice("y", y or own, ("error", "score", "distance")) == "distance":
        if result.optimum is None:
            raise ValueError("The optimum is not known. Give it to Comparison.of as optimum=.")
        return f"{result.label}: distance from the optimum", -result.shown(result.optimum), 1
    if y in (None, own):
        return f"best {result.label}", 0, result.shown(1)
    return f"1 − {result.label}", 1, -result.shown(1)


def _amounts(result: Comparison, name: str, x: str) -> np.ndarray:
    """Places along the axis, as far as the result of each of the strategy's runs is known."""
    longest = max(run.length(x) for runs in result.runs.values() for run in runs)
    end = min((run.length(x) for run in result.runs[name] if not run.is_over), default=longest)
    return _spread(max(end, result.budget) if x == result.x else end, x)


def _spread(end: float, x: str) -> np.ndarray:
    if x == "time":
        return np.linspace(0, end, MOST_POINTS)
    return np.unique(np.linspace(1, end, MOST_POINTS).round())


def _band(ax: Axes, places: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> None:
    """Its first tenth may leave the view: it is so wide there that it would flatten the lines."""
    look: style.Look = {"color": colour, "alpha": 0.13, "linewidth": 0, "step": "post"}
    ax.add_collection(FillBetweenPolyCollection("x", places, low, high, **look), autolim=False)
    later = slice(len(places) // 10, None)
    for edge in low, high:
        ax.update_datalim(np.column_stack([places, edge])[later])


def _finish(ax: Axes, result: Comparison, x: str, corner: str, title: str) -> Axes:
    if x == result.x and ax.dataLim.x1 > result.budget:
        ax.axvline(result.budget, color=style.GREY, linewidth=0.8, label="compared here")
    if x != "time":
        style.whole_ticks(ax.xaxis)
    legends.in_corner(ax, corner, title)
    return ax
