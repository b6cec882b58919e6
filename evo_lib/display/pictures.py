"""Figures as pixels, and pixels as an address that an HTML image can show."""

import base64
import io
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from evo_lib.display import style


def image_of(figure: Figure) -> Image.Image:
    """This draws once, where `savefig` would draw twice."""
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    return Image.frombytes("RGBA", size, pixels)


def as_address(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "png", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def transparent(plot: Callable[[Axes], object], inches: tuple[float, float], ink: Any) -> str:
    """The address of a plot that suits a page of any colour."""
    figure = Figure(inches, dpi=160, facecolor="none", layout="constrained")
    ax = figure.add_subplot()
    style.set_ink(ax, ink)
    plot(ax)
    return as_address(image_of(figure))
