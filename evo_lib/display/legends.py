"""Legends that hide no data, because the plot makes room for them.

They stay inside the plot. Outside it they would meet a user's title, or be cut off when saved.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from evo_lib.display.style import GREY, SMALL, Look, ink, size

MOST_WIDTH, MOST_HEIGHT, CLEARANCE = 0.97, 0.6, 0.02  # shares of the plot
NARROW = 220  # points; a narrower plot gets smaller letters
SPACING: Look = {
    "handletextpad": 0.5,
    "columnspacing": 0.8,
    "labelspacing": 0.3,
    "borderaxespad": 0.4,
}


def on_top(ax: Axes) -> None:
    """Put the legend in a strip that is cleared at the top. Each label appears once."""
    handles, labels = ax.get_legend_handles_labels()
    if named := dict(zip(labels, handles, strict=True)):
        box = place(ax, list(named.values()), len(named), loc="upper left")
        _make_room(ax, ax.get_ylim()[0], ax.dataLim.y1, 1 - box.y0)


def in_corner(ax: Axes, corner: str, title: str) -> None:
    """For lines that leave a corner free. Long samples show their dashes."""
    figure: Any = ax.get_figure(root=True)
    figure.draw_without_rendering()  # only then are the plot's size and limits known
    box = place(ax, ax.lines, 2, loc=corner, title=title, handlelength=2.8)
    if box.height > MOST_HEIGHT:
        place(ax, ax.lines, 1, loc="upper left", bbox_to_anchor=(1, 1), title=title)
        return
    left, right = box.transformed(ax.transLimits.inverted()).intervalx
    lines = [line for line in ax.lines if line.get_transform() is ax.transData]
    x, y = np.concatenate([line.get_xydata() for line in lines]).T
    covered = y[(left <= x) & (x <= right)]
    bottom, top = ax.get_ylim()
    if corner.startswith("upper"):
        _make_room(ax, bottom, np.fmax.reduce(covered, initial=bottom), 1 - box.y0)
    else:
        _make_room(ax, top, np.fmin.reduce(covered, initial=top), box.y1)


def place(ax: Axes, handles: Sequence[Any], most_columns: int, **look: Any) -> Bbox:
    """Draw the legend with as many columns as fit, and return its box in shares of the plot."""
    # The labels are passed on, or matplotlib would leave out one that starts with "_".
    labels = [str(handle.get_label()) for handle in handles]
    look |= {"fontsize": SMALL if size(ax)[0] > NARROW else SMALL - 1, "labelcolor": ink(ax)}
    for columns in range(most_columns, 0, -1):
        legend = ax.legend(handles, labels, ncols=columns, **look, **SPACING)
        legend.get_title().set(color=ink(ax), size=SMALL - 1)
        legend.get_frame().set(alpha=None, facecolor=(GREY, 0.08), edgecolor=(GREY, 0.3))
        box = legend.get_window_extent().transformed(ax.transAxes.inverted())
        if box.width <= MOST_WIDTH:
            break
    return box


def _make_room(ax: Axes, far: float, near: float, share: float) -> None:
    """Stretch the vertical axis, whose other end is `far`, until that share lies beyond `near`."""
    # Stretching the data's limits, not the view's, leaves shared axes and later lines in view.
    scale = ax.yaxis.get_transform()
    far, near = scale.transform(np.array([far, near]))
    stretched = far + (near - far) / (1 - min(share + CLEARANCE, MOST_HEIGHT))
    [end] = scale.inverted().transform(np.array([stretched]))
    ax.update_datalim([(0, end)], updatex=False)
    ax.autoscale_view()
