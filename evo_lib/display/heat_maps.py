"""What the heat maps share: their colours, their colour bar and the values in their cells."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.ticker import FuncFormatter

from evo_lib.display.style import SMALL, Look, ink, label_y, plain, set_ink, size
from evo_lib.text import format_number

LOOK: Look = {"aspect": "auto", "interpolation": "nearest"}
MOST_WRITTEN = 600  # cells
LETTER_WIDTH = 0.62 * SMALL  # points
BRIGHTNESS = 0.3, 0.59, 0.11  # of red, green and blue, to the eye


def colours(higher_is_better: bool = False) -> str:
    """The colours of a heat map, in which brighter is better."""
    return "viridis" if higher_is_better else "viridis_r"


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
    letters = int(size(ax)[0] / len(values[0]) / LETTER_WIDTH)
    if letters < 2 or len(rows) * len(values[0]) > MOST_WRITTEN:
        return
    pixels = image.to_rgba(image.get_array())
    is_bright, is_blank = pixels[..., :3] @ BRIGHTNESS > 0.5, pixels[..., 3] == 0
    look: Look = {"ha": "center", "va": "center", "size": SMALL - 1}
    for row in rows:
        for column, value in enumerate(values[row]):
            colour = "black" if is_bright[row, column] else "white"
            if is_blank[row, column]:
                colour = ink(ax)
            ax.text(column, row, plain(value, letters), color=colour, **look)
