"""One look for every plot, set on each Axes so that matplotlib's global settings stay as they are.

Text and guide lines take their colour from the Axes, so plots follow a dark matplotlib style.
Nothing here uses mathtext, whose parser is shared between threads.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from evo_lib import checks

Look = dict[str, Any]  # keyword arguments for matplotlib

# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
BLUE, ORANGE, GREEN, RED, PINK, SKY = PALETTE
GREY = "#8A8A8A"
DASHES = ("-", (0, (3, 1.2)), (0, (3, 1, 1, 1)), (0, (1, 0.8)))
GENE_COLOURS = LinearSegmentedColormap.from_list("genes", ["#6BAEDD", "#F1EEE4", "#F0A840"])
ERROR_COLOURS = "viridis_r"
HEAT_MAP: Look = {"aspect": "auto", "interpolation": "nearest"}
SMALL = 9  # points


def axes(ax: Axes | None, xlabel: str = "", ylabel: str = "") -> Axes:
    """The given Axes, or a new pyplot one, labelled and in the house style."""
    checks.instance("ax", ax, (Axes, type(None)), "a matplotlib Axes")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, 4), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL)
    ax.set_xlabel(plain(xlabel, 90))
    label_y(ax, ylabel)
    return ax


def label_y(ax: Axes, label: str) -> None:
    """Wrap the label to the height of the Axes."""
    letters = max(20, int(size(ax)[1] / 5))
    ax.set_ylabel(textwrap.fill(short(label, 3 * letters), letters).replace("$", r"\$"))


def set_ink(ax: Axes, colour: str) -> None:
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


def dots(count: int) -> Look:
    """The look of single trials. A crowd of them becomes a picture, to keep a PDF small."""
    look: Look = {"linestyle": "", "marker": "o", "color": GREY, "alpha": 0.6, "markeredgewidth": 0}
    return look | {"markersize": 2 if count > 1000 else 4, "rasterized": count > 1000}


def short(value: Any, most: int = 24) -> str:
    """A name or value as one short line."""
    text = f"{value:.4g}" if isinstance(value, float) else str(getattr(value, "__name__", value))
    text = "".join(letter if letter.isprintable() else " " for letter in text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def plain(value: Any, most: int = 24) -> str:
    """Like `short`, and matplotlib will not take it for a formula."""
    return short(value, most).replace("$", r"\$")


def error_label(source: Any) -> str:
    """What an objective or a comparison calls its error; a recorded one always says so."""
    label = str(getattr(source, "label", "error"))
    unsaid = getattr(source, "recorded", False) is True and "recorded" not in label
    return f"recorded {label}" if unsaid else label


def size(ax: Axes) -> tuple[float, float]:
    """Width and height in points."""
    scale = 72 / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def named_ticks(ax: Axes, side: str, names: Sequence[Any], most: int = 60) -> None:
    """Name the positions 0, 1, ... on side "x" or "y": slanted, or fewer, if room is short."""
    room = size(ax)[side == "y"]
    needed = len(names) * SMALL * (2 if side == "x" else 1.2)
    positions = range(0, len(names), math.ceil(max(needed / room, len(names) / most)))
    labels = [plain(names[at]) for at in positions]
    slant: Look = {}
    if side == "x" and (max(map(len, labels)) + 1) * 0.55 * SMALL > room / len(labels):
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    getattr(ax, f"set_{side}ticks")(positions, labels, **slant)


def log_if_wide(ax: Axes, side: str, values: np.ndarray, optimum: float | None = None) -> None:
    """Use a log scale if a few large values would flatten all the others."""
    values = np.append(values[np.isfinite(values)], [] if optimum is None else optimum)
    if values.size and 0 < values.min() < values.max() / 100:
        getattr(ax, f"set_{side}scale")("log")
        axis = getattr(ax, f"{side}axis")
        axis.set_major_locator(LogLocator(numticks=8))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def optimum_line(ax: Axes, optimum: float | None) -> None:
    if optimum is not None:
        ax.axhline(optimum, label=f"true optimum: {optimum:.4g}", **guide(ax))


def legend(ax: Axes, handles: Sequence[Any] | None = None) -> None:
    """Put the legend in a strip that is cleared for it at the top, so that it hides nothing."""
    handles = handles or ax.get_legend_handles_labels()[0]
    labels = [str(handle.get_label()) for handle in handles]
    width, height = size(ax)

    def fits(columns: int) -> bool:
        groups = np.array_split([len(label) for label in labels], columns)
        return sum(group.max() * 0.5 + 3 for group in groups) + 1 <= width / SMALL

    columns = max(filter(fits, range(1, len(labels) + 1)), default=1)
    spacing: Look = {"handletextpad": 0.5, "columnspacing": 0.8, "labelspacing": 0.3}
    look: Look = {"fontsize": SMALL, "labelcolor": ink(ax), "borderaxespad": 0.4}
    box = ax.legend(handles, labels, loc="upper left", ncols=columns, **spacing, **look)
    box.get_frame().set(alpha=None, facecolor=(GREY, 0.08), edgecolor=(GREY, 0.3))
    strip = min(0.5, (1.35 * math.ceil(len(labels) / columns) + 1) * SMALL / height)
    # Stretching the data's limits, not the view's, leaves shared axes and later lines in view.
    scale = ax.yaxis.get_transform()
    bottom, top = scale.transform(np.array([ax.get_ylim()[0], ax.dataLim.y1]))
    ceiling = scale.inverted().transform(np.array([bottom + (top - bottom) / (1 - strip)]))[0]
    ax.update_datalim([(0, ceiling)], updatex=False)
    ax.autoscale_view()


def colour_bar(ax: Axes, image: Any, label: str) -> Colorbar:
    """A colour bar that belongs to the Axes, so that `ax.clear()` removes it too."""
    bar = ax.inset_axes((1.02, 0, 0.03, 1))
    scale = ax.figure.colorbar(image, cax=bar, format="%.3g")
    label_y(bar, label)
    set_ink(bar, ink(ax))
    bar.tick_params(labelsize=SMALL)
    return scale


def write_cells(ax: Axes, image: Any, values: Sequence[Sequence[Any]]) -> None:
    """Write each cell's value on a heat map, if there is room for all."""
    width, height = size(ax)
    letters = int(width / len(values[0]) / (0.62 * SMALL))
    if letters < 2 or height / len(values) < SMALL or len(values) * len(values[0]) > 400:
        return
    colours = image.to_rgba(image.get_array())
    for (row, column), bright in np.ndenumerate(colours[..., :3] @ (0.3, 0.59, 0.11)):
        text, blank = plain(values[row][column], letters), colours[row, column, 3] == 0
        colour = ink(ax) if blank else "black" if bright > 0.5 else "white"
        ax.text(column, row, text, color=colour, ha="center", va="center", size=SMALL - 1)


def notice(ax: Axes, text: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=ink(ax))
    ax.set(xticks=[], yticks=[])
    return ax
