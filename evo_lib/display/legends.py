"""Legends that hide no data, because the plot makes room for them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from evo_lib.display.style import GREY, SMALL, Look, ink, size

MOST_ROWS = 6  # of a legend inside the plot
MOST_SHARE = 0.6  # of the plot's height
NARROW = 220  # points; a narrower plot gets smaller letters
LETTER_WIDTH, ROW_HEIGHT = 0.5, 1.35  # in font sizes, like all lengths in a legend


def on_top(ax: Axes, handles: Sequence[Any] | None = None) -> None:
    """Put the legend in a strip that is cleared at the top, or else at the side."""
    handles = handles or ax.get_legend_handles_labels()[0]
    if handles and (share := _place(ax, handles, "upper left", len(handles), "")):
        _make_room(ax, ax.get_ylim()[0], ax.dataLim.y1, share)


def in_corner(ax: Axes, corner: str, title: str) -> None:
    """For lines that leave a corner free. It is narrow, and so outlasts a smaller figure too."""
    share = _place(ax, ax.lines, corner, 2, title)
    if not share:
        return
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


def _place(ax: Axes, handles: Sequence[Any], corner: str, most_columns: int, title: str) -> float:
    """Draw the legend, and return the share of the plot's height that it takes."""
    # The labels are passed on, or matplotlib would leave out one that starts with "_".
    labels = [str(handle.get_label()) for handle in handles]
    width, height = size(ax)
    font_size = SMALL if width > NARROW else SMALL - 1
    handle_length = 2.8 if title else 2  # lines under a title are told apart by their dashes

    def fits(count: int) -> bool:
        columns = np.array_split([len(label) for label in labels], count)
        widths = [column.max() * LETTER_WIDTH + handle_length + 1 for column in columns]
        return sum(widths) + 1 <= width / font_size

    columns = max(filter(fits, range(1, min(most_columns, len(labels)) + 1)), default=1)
    rows = math.ceil(len(labels) / columns)
    place: Look = {"loc": corner, "ncols": columns}
    if rows > MOST_ROWS:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    box = ax.legend(
        handles,
        labels,
        title=title,
        fontsize=font_size,
        labelcolor=ink(ax),
        handlelength=handle_length,
        handletextpad=0.5,
        columnspacing=0.8,
        labelspacing=0.3,
        borderaxespad=0.4,
        **place,
    )
    box.get_title().set(color=ink(ax), size=SMALL - 1)
    box.get_frame().set(alpha=None, facecolor=(GREY, 0.08), edgecolor=(GREY, 0.3))
    if rows > MOST_ROWS:
        return 0
    lines = rows + 1 if title else rows
    return min(MOST_SHARE, (ROW_HEIGHT * lines + 1) * font_size / height)


def _make_room(ax: Axes, far: float, near: float, share: float) -> None:
    """Stretch the vertical axis, whose other end is `far`, until that share lies beyond `near`."""
    # Stretching the data's limits, not the view's, leaves shared axes and later lines in view.
    scale = ax.yaxis.get_transform()
    far, near = scale.transform(np.array([far, near]))
    [end] = scale.inverted().transform(np.array([far + (near - far) / (1 - share)]))
    ax.update_datalim([(0, end)], updatex=False)
    ax.autoscale_view()
