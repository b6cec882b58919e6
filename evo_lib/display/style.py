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
from matplotlib.colorbar import Colorbar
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
GENE_COLOURS = LinearSegmentedColormap.from_list("genes", ["#6BAEDD", "#F1EEE4", "#F0A840"])
MARKERS = "os^DvPX"
# Publishers refuse matplotlib's default Type 3 fonts, and text that is drawn as paths is no text.
FONTS: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none"}
HEAT_MAP: Look = {"aspect": "auto", "interpolation": "nearest"}
SMALL = 9  # points
MOST_ROWS = 6  # of a legend inside the plot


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
    letters = max(20, int(points / 5))
    return textwrap.fill(short(label, 3 * letters), letters).replace("$", r"\$")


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
    return look | {"alpha": 0.6, "markersize": 2 if count > 1000 else 4, "rasterized": count > 1000}


def colours(higher_is_better: bool = False) -> str:
    """The colours of a heat map, in which brighter is better."""
    return "viridis" if higher_is_better else "viridis_r"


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
    scale = 72 / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def named_ticks(ax: Axes, side: str, names: Sequence[Any], most: int = 60) -> range:
    """Name the positions 0, 1, ... on side "x" or "y", or as many as fit, and return those."""
    room = size(ax)[side == "y"]
    needed = len(names) * SMALL * (2 if side == "x" else 1)
    positions = range(0, len(names), math.ceil(max(needed / room, len(names) / most)))
    labels = [plain(names[at]) for at in positions]
    slant: Look = {}
    if side == "x" and (max(map(len, labels)) + 1) * 0.55 * SMALL > room / len(labels):
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    getattr(ax, f"set_{side}ticks")(positions, labels, **slant)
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
        getattr(ax, f"set_{side}scale")("log")
        axis, span = getattr(ax, f"{side}axis"), values.max() / values.min()
        steps = (1,) if span > 300 else (1, 3) if span > 20 else (1, 2, 3, 5)
        axis.set_major_locator(LogLocator(subs=steps, numticks=8))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def optimum_line(ax: Axes, optimum: float | None) -> None:
    if optimum is not None and (optimum > 0 or ax.get_yscale() != "log"):
        ax.axhline(optimum, label=f"true optimum: {format_number(optimum)}", **guide(ax))


def legend(ax: Axes, handles: Sequence[Any] | None = None) -> None:
    """Put the legend where it hides nothing: in a strip cleared at the top, or else at the side."""
    handles = handles or ax.get_legend_handles_labels()[0]
    if handles and (share := _place_legend(ax, handles, "upper left", len(handles), "")):
        _make_room(ax, ax.get_ylim()[0], ax.dataLim.y1, share)


def corner_legend(ax: Axes, corner: str, title: str) -> None:
    """For lines that leave a corner free. It is narrow, and so outlasts a smaller figure too."""
    if share := _place_legend(ax, ax.lines, corner, 2, title):
        ax.autoscale_view()
        box: Any = ax.get_legend()
        left, right = box.get_window_extent().transformed(ax.transData.inverted()).intervalx
        lines = [line for line in ax.lines if line.get_transform() is ax.transData]
        x, y = np.concatenate([line.get_xydata() for line in lines]).T
        covered = y[(left <= x) & (x <= right)]
        bottom, top = ax.get_ylim()
        if corner.startswith("upper"):
            _make_room(ax, bottom, np.fmax.reduce(covered, initial=bottom), share)
        else:
            _make_room(ax, top, np.fmin.reduce(covered, initial=top), share)


def _place_legend(ax: Axes, handles: Sequence[Any], corner: str, most: int, title: str) -> float:
    """In at most that many columns. Return the share of the plot's height that it takes."""
    # The labels are passed on, or matplotlib would leave out one that starts with "_".
    labels, (width, height) = [str(handle.get_label()) for handle in handles], size(ax)
    points, handle = SMALL if width > 220 else SMALL - 1, 2.8 if title else 2

    def fits(columns: int) -> bool:
        groups = np.array_split([len(label) for label in labels], columns)
        return sum(group.max() * 0.5 + handle + 1 for group in groups) + 1 <= width / points

    columns = max(filter(fits, range(1, min(most, len(labels)) + 1)), default=1)
    rows = math.ceil(len(labels) / columns)
    look: Look = {"loc": corner, "ncols": columns}
    if rows > MOST_ROWS:
        look = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    look |= {"handlelength": handle, "handletextpad": 0.5, "columnspacing": 0.8}
    look |= {"labelspacing": 0.3, "borderaxespad": 0.4, "fontsize": points, "labelcolor": ink(ax)}
    box = ax.legend(handles, labels, title=title, **look)
    box.get_title().set(color=ink(ax), size=SMALL - 1)
    box.get_frame().set(alpha=None, facecolor=(GREY, 0.08), edgecolor=(GREY, 0.3))
    needed = (1.35 * (rows + bool(title)) + 1) * points
    return 0 if rows > MOST_ROWS else min(0.6, needed / height)


def _make_room(ax: Axes, far: float, near: float, share: float) -> None:
    """Stretch the vertical axis, whose other end is `far`, until that share lies beyond `near`."""
    # Stretching the data's limits, not the view's, leaves shared axes and later lines in view.
    scale = ax.yaxis.get_transform()
    far, near = scale.transform(np.array([far, near]))
    [end] = scale.inverted().transform(np.array([far + (near - far) / (1 - share)]))
    ax.update_datalim([(0, end)], updatex=False)
    ax.autoscale_view()


def colour_bar(ax: Axes, image: Any, label: str) -> Colorbar:
    """A colour bar that belongs to the Axes, so that `ax.clear()` removes it too."""
    bar = ax.inset_axes((1.02, 0, 0.03, 1))
    scale = ax.figure.colorbar(
        image, cax=bar, format=FuncFormatter(lambda value, _: format_number(value))
    )
    label_y(bar, label)
    set_ink(bar, ink(ax))
    bar.tick_params(labelsize=SMALL)
    return scale


def write_cells(ax: Axes, image: Any, values: Sequence[Sequence[Any]], rows: range) -> None:
    """Write the values of these rows on a heat map, if its columns are wide enough."""
    letters = int(size(ax)[0] / len(values[0]) / (0.62 * SMALL))
    if letters < 2 or len(rows) * len(values[0]) > 600:
        return
    colours = image.to_rgba(image.get_array())
    brightness = colours[..., :3] @ (0.3, 0.59, 0.11)
    for row in rows:
        for column, value in enumerate(values[row]):
            colour = "black" if brightness[row, column] > 0.5 else "white"
            look: Look = {
                "color": colour if colours[row, column, 3] else ink(ax),
                "size": SMALL - 1,
            }
            ax.text(column, row, plain(value, letters), ha="center", va="center", **look)


def write_names(ax: Axes, points: dict[str, Any], **look: Any) -> None:
    """Write each name beside its point, unless it would cover an earlier name."""
    ax.autoscale_view()
    taken: list[np.ndarray] = []
    for name, point in points.items():
        place = ax.transData.transform(point) * 72 / ax.figure.dpi
        room = 0.6 * SMALL * len(name), SMALL
        if np.isfinite(place).all() and all((abs(place - other) > room).any() for other in taken):
            taken.append(place)
            options = {"color": ink(ax), "size": SMALL - 1, "textcoords": "offset points"} | look
            at_the_edge = place[0] + room[0] > ax.bbox.x1 * 72 / ax.figure.dpi - 4
            ax.annotate(name, point, (-4 - room[0] if at_the_edge else 4, 4), **options)


def notice(ax: Axes, text: str) -> Axes:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=ink(ax))
    ax.set(xticks=[], yticks=[])
    return ax
