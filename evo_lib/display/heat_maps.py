"""What the heat maps share: their colours, their colour bar and the values in their cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.ticker import FuncFormatter

from evo_lib.display import style
from evo_lib.text import format_number

LOOK: style.Look = {"aspect": "auto", "interpolation": "nearest"}
MOST_WRITTEN = 600  # cells
BRIGHTNESS = 0.3, 0.59, 0.11  # of red, green and blue, to the eye
COLOURS = "viridis_r"  # for errors, so that brighter is better


def table(
    ax: Axes,
    values: np.ndarray,
    columns: Sequence[Any],
    rows: Sequence[Any],
    label: str,
    higher_is_better: bool,
) -> None:
    """A heat map with named columns and rows, the first of them at the bottom."""
    image = ax.imshow(values, "viridis" if higher_is_better else COLOURS, origin="lower", **LOOK)
    colour_bar(ax, image, label)
    style.named_ticks(ax, "x", columns)
    texts = [list(map(format_number, row)) for row in style.known(values)]
    write_cells(ax, image, texts, style.named_ticks(ax, "y", rows))


def colour_bar(ax: Axes, image: Any, label: str) -> Colorbar:
    """A colour bar that belongs to the Axes, so that `ax.clear()` removes it too."""
    bar = ax.inset_axes((1.02, 0, 0.03, 1))
    scale = ax.figure.colorbar(
        image, cax=bar, format=FuncFormatter(lambda value, _: format_number(value))
    )
    style.label_y(bar, label)
    style.set_ink(bar, style.ink(ax))
    bar.tick_params(labelsize=style.SMALL)
    return scale


def write_cells(ax: Axes, image: Any, values: Sequence[Sequence[Any]], rows: range) -> None:
    """Write the values of these rows on a heat map, if its columns are wide enough."""
    letters = int(style.size(ax)[0] / len(values[0]) / style.LETTER_WIDTH)
    if letters < 2 or len(rows) * len(values[0]) > MOST_WRITTEN:
        return
    pixels = image.to_rgba(image.get_array())
    is_bright, is_blank = pixels[..., :3] @ BRIGHTNESS > 0.5, pixels[..., 3] == 0
    look: style.Look = {"ha": "center", "va": "center", "size": style.SMALL - 1}
    for row in rows:
        for column, value in enumerate(values[row]):
            colour = "black" if is_bright[row, column] else "white"
            if is_blank[row, column]:
                colour = style.ink(ax)
            ax.text(column, row, style.plain(value, letters), color=colour, **look)
