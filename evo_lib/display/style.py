"""One look for every plot, set on each Axes so that matplotlib's global settings stay as they are.

Text and guide lines take their colour from the Axes, so plots follow a dark matplotlib style.
Nothing here uses mathtext, whose parser is shared between threads.
"""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from evo_lib import checks
from evo_lib.text import format_number

Look = dict[str, Any]  # keyword arguments for matplotlib

# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
BLUE, ORANGE, GREEN, RED, PINK, SKY = PALETTE
GREY = "#8A8A8A"
DASHES = ("-", (0, (3, 1.2)), (0, (3, 1, 1, 1)), (0, (1, 0.8)))
FIRST_COLOUR, LAST_COLOUR = "#6BAEDD", "#F0A840"
GENE_COLOURS = LinearSegmentedColormap.from_list("genes", [FIRST_COLOUR, "#F1EEE4", LAST_COLOUR])
MARKERS = "os^DvPX"
# Publishers refuse matplotlib's default Type 3 fonts, and text that is drawn as paths is no text.
FONTS: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}
SMALL = 9  # points
LETTER_WIDTH = 5.2  # points, about
POINTS_PER_INCH = 72
GAP = 4  # points between a dot and its name
CROWD = 1000  # dots


def axes(ax: Axes | None, xlabel: str = "", ylabel: str = "") -> Axes:
    """The given Axes, or a new pyplot one, labelled and in the house style."""
    checks.instance("ax", ax, (Axes, type(None)), "a matplotlib Axes")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, 4), layout="constrained")[1]
    figure: Any = ax.get_figure(root=True)
    figure.savefig = partial(_save_with_fonts, figure)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL)
    label_x(ax, xlabel)
    label_y(ax, ylabel)
    return ax


def _save_with_fonts(figure: Figure, *arguments: Any, **options: Any) -> None:
    """matplotlib takes the kind of font only from its global settings, and only while saving."""
    with matplotlib.rc_context(FONTS):
        type(figure).savefig(figure, *arguments, **options)


def label_x(ax: Axes, label: str) -> None:
    ax.set_xlabel(_wrapped(label, size(ax)[0]))


def label_y(ax: Axes, label: str) -> None:
    ax.set_ylabel(_wrapped(label, size(ax)[1]))


def _wrapped(label: str, points: float) -> str:
    """At most about three lines of that length."""
    letters = max(20, int(points / LETTER_WIDTH))
    return textwrap.fill(short(label, 3 * letters), letters).replace("$", r"\$")


def set_ink(ax: Axes, colour: Any) -> None:
    """Make the Axes transparent, with its text in this colour. Call it before a plot."""
    ax.set_facecolor("none")
    ax.spines[:].set_color(colour)
    ax.tick_params(which="both", colors=colour)
    for text in (ax.xaxis.label, ax.yaxis.label, ax.title):
        text.set_color(colour)


def ink(ax: Axes) -> Any:
    return ax.xaxis.label.get_color()


def guide(ax: Axes) -> Look:
    """The look of a line to measure against, such as the true optimum."""
    return {"color": ink(ax), "linestyle": ":", "linewidth": 1.2}


def curve(colour: str) -> Look:
    """The look of a plot's main line."""
    return {"color": colour, "linewidth": 2, "marker": "o", "markersize": 5, "zorder": 4}


def contestant(at: int, points: int) -> Look:
    """The look of one line of several. Its dashes and marker tell it apart in grey as well."""
    step = math.ceil(points / 5)
    return {
        "color": PALETTE[at % len(PALETTE)],
        "linestyle": DASHES[at % len(DASHES)],
        "linewidth": 1.6,
        "marker": MARKERS[at % len(MARKERS)],
        "markersize": 4.5,
        "markevery": (step * (4 - at % 4) // 5, step),  # staggered, so that they hide no others
        "zorder": 3,
    }


def dots(count: int, colour: str = GREY) -> Look:
    """The look of single trials. A crowd of them becomes a picture, to keep a PDF small."""
    look: Look = {"linestyle": "", "marker": "o", "color": colour, "markeredgewidth": 0}
    return look | {
        "alpha": 0.6,
        "markersize": 2 if count > CROWD else 4,
        "rasterized": count > CROWD,
    }


def known(values: Any) -> np.ndarray:
    """The values with NaN for infinity, so that matplotlib leaves them out."""
    return np.where(np.isfinite(values), values, math.nan)


def short(value: Any, most: int = 24) -> str:
    """A name or value as one short line."""
    text = f"{value:.4g}" if isinstance(value, float) else str(getattr(value, "__name__", value))
    text = "".join(letter if letter.isprintable() else " " for letter in text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def plain(value: Any, most: int = 24) -> str:
    """Like `short`, and matplotlib will not take it for a formula."""
    return short(value, most).replace("$", r"\$")


def size(ax: Axes) -> tuple[float, float]:
    """Width and height in points."""
    scale = POINTS_PER_INCH / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def named_ticks(ax: Axes, side: str, names: Sequence[Any], most: int = 60) -> range:
    """Name the positions 0, 1, ... on side "x" or "y", or as many as fit, and return those."""
    width, height = size(ax)
    axis, room, each = (ax.xaxis, width, 2 * SMALL) if side == "x" else (ax.yaxis, height, SMALL)
    step = math.ceil(max(len(names) * each / room, len(names) / most))
    positions = range(0, len(names), step)
    labels = [plain(names[at]) for at in positions]
    widest = (max(map(len, labels), default=0) + 1) * LETTER_WIDTH
    slant: Look = {}
    if side == "x" and widest > room / len(labels):
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axis.set_ticks(positions, labels, **slant)
    return positions


def log_if_wide(ax: Axes, side: str, values: np.ndarray, optimum: float | None = None) -> None:
    """Use a log scale if a few large values would flatten all the others.

    It cannot show an optimum of 0, so with such an optimum the values must be far wider.
    """
    values, factor = values[np.isfinite(values)], 5
    if optimum is not None and optimum <= 0:
        factor = 1000
    elif optimum is not None:
        values = np.append(values, optimum)
    if values.size and 0 < values.min() < values.max() / factor:
        axis, set_scale = (ax.xaxis, ax.set_xscale) if side == "x" else (ax.yaxis, ax.set_yscale)
        set_scale("log")
        span = values.max() / values.min()
        steps: tuple[int, ...] = (1, 2, 3, 5)  # the ticks in each power of ten
        if span > 20:
            steps = (1,) if span > 300 else (1, 3)
        axis.set_major_locator(LogLocator(subs=steps, numticks=8))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def optimum_line(ax: Axes, optimum: float | None) -> None:
    if optimum is not None and (optimum > 0 or ax.get_yscale() != "log"):
        ax.axhline(optimum, label=f"true optimum: {format_number(optimum)}", **guide(ax))


def write_names(ax: Axes, points: dict[str, Any], **look: Any) -> None:
    """Write each name beside its point, unless it would cover an earlier name."""
    ax.autoscale_view()
    scale = POINTS_PER_INCH / ax.figure.dpi
    look = {"color": ink(ax), "size": SMALL - 1, "textcoords": "offset points"} | look
    taken: list[np.ndarray] = []
    for name, point in points.items():
        place = ax.transData.transform(point) * scale
        width = LETTER_WIDTH * len(name)
        covers = any((abs(place - other) <= (width, SMALL)).all() for other in taken)
        if np.isfinite(place).all() and not covers:
            taken.append(place)
            at_the_edge = place[0] + width > ax.bbox.x1 * scale - GAP
            ax.annotate(name, point, (-GAP - width if at_the_edge else GAP, GAP), **look)


def notice(ax: Axes, text: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=ink(ax))
    ax.set(xticks=[], yticks=[])
    return ax
