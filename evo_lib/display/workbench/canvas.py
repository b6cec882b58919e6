"""Plots as PNG bytes, drawn without pyplot and cheaply enough to follow a search."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from evo_lib.display import style

Plot = Callable[[Axes], object]


class Canvas:
    """One transparent figure, used again for every frame."""

    def __init__(self, width: float, height: float = 3.3, ink: str = "#212121") -> None:
        self._ink = ink
        self._agg: Any = FigureCanvasAgg(Figure((width, height), dpi=144, facecolor="none"))
        self._agg.figure.subplots_adjust(left=0.7 / width, right=0.99, bottom=0.14, top=0.99)
        self._ax = self._agg.figure.add_subplot()
        self._backdrop: tuple[Any, Any] = None, None  # what the axes said, and their pixels

    def draw(self, plot: Plot) -> bytes:
        """Draw from scratch, with margins that fit the labels."""
        self._plot(plot)
        self._fit()
        return self._png()

    def update(self, plot: Plot) -> bytes:
        """Draw on the last frame's axes while they still fit: their text is most of the work."""
        scale, limits = self._ax.get_yscale(), self._ax.get_ylim()
        ax = self._plot(plot)
        if scale == ax.get_yscale():
            low, high, was_low, was_high = ax.yaxis.get_transform().transform(
                [*ax.get_ylim(), *limits]
            )
            spare = np.array([low - was_low, was_high - high]) / (high - low)
            if all((spare > -0.02) & (spare < 0.15)):  # plots leave a margin of 0.05
                ax.set_ylim(limits)
        moving = [*ax.collections, *ax.lines, *ax.texts, *filter(None, [ax.get_legend()])]
        said = ax.viewLim.bounds, ax.get_yscale(), ax.get_xlabel(), ax.get_ylabel()
        if said != self._backdrop[0]:
            for artist in moving:
                artist.set_animated(True)
            self._agg.draw()
            if ax.yaxis.label.get_window_extent().x0 < 0 or ax.yaxis.offsetText.get_text():
                self._fit()  # long numbers need wider margins
            self._backdrop = said, self._agg.copy_from_bbox(ax.figure.bbox)
        self._agg.restore_region(self._backdrop[1])
        for artist in sorted(moving, key=lambda artist: artist.zorder):
            ax.draw_artist(artist)
        return self._png()

    def _plot(self, plot: Plot) -> Axes:
        self._ax.remove()  # a new Axes is made sooner than an old one is cleared
        self._ax = self._agg.figure.add_subplot()
        style.set_ink(self._ax, self._ink)
        plot(self._ax)
        return self._ax

    def _fit(self) -> None:
        self._agg.figure.tight_layout(pad=0.4)
        self._agg.draw()

    def _png(self) -> bytes:
        file = io.BytesIO()
        Image.fromarray(np.asarray(self._agg.buffer_rgba())).save(file, "png", compress_level=1)
        return file.getvalue()


def for_print(plot: Plot) -> bytes:
    """The plot on white, and sharp enough for a slide or a paper."""
    figure, file = Figure((8, 4.5), dpi=200, layout="constrained"), io.BytesIO()
    plot(figure.add_subplot())
    figure.savefig(file, format="png")
    return file.getvalue()
