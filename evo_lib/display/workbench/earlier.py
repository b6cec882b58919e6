"""Earlier searches, drawn faintly behind the curve."""

from html import escape
from itertools import product

import ipywidgets as widgets
from matplotlib.axes import Axes

from evo_lib.display import style
from evo_lib.display.plots.course import best_so_far
from evo_lib.running.history import History

COLOURS = style.GREEN, style.PINK, style.RED, style.SKY
LOOKS = list(product(["solid", "dashed", "dotted"], COLOURS))  # in matplotlib and in CSS


class Earlier(widgets.HTML):
    """Keeps the searches, each with a phrase for each of its settings, and is their legend."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[tuple[str, str], tuple[dict[str, str], History]] = {}  # by their look
        self._now: dict[str, str] = {}

    def shift(self, old: History | None, new: dict[str, str]) -> None:
        """Keep the old search, as one with the `new` settings takes its place."""
        kept = {look: one for look, one in self._kept.items() if one[0] != new}
        if old is not None and old.generation > 1 and self._now != new:
            look = next((look for look in LOOKS if look not in kept), None) or next(iter(kept))
            kept.pop(look, None)
            kept[look] = self._now, old
        self._kept, self._now = kept, new
        self.value = "".join(
            f'<span><i style="border-top: 2px {" ".join(look)}"></i>{escape(label)}</span>'
            for look, label in self._labels().items()
        )

    def searches(self) -> list[History]:
        return [search for _, search in self._kept.values()]

    def clear(self) -> None:
        self._kept, self.value = {}, ""

    def _labels(self) -> dict[tuple[str, str], str]:
        """Each search's values of the settings that are not the same for all."""
        every = [self._now, *(settings for settings, _ in self._kept.values())]
        return {
            look: ", ".join(
                text for key, text in own.items() if any(one.get(key) != text for one in every)
            )
            or "whole space"
            for look, (own, _) in self._kept.items()
        }

    def draw(self, ax: Axes, x: str, labelled: bool) -> None:
        lines = []
        for (dashes, colour), (_, search) in self._kept.items():
            look: style.Look = {"color": colour, "linestyle": dashes, "linewidth": 1.4}
            lines += ax.step(*best_so_far(search, x), where="post", alpha=0.55, **look)
        if labelled and lines:
            labels = [style.plain(label, 120) for label in self._labels().values()]
            ax.figure.legend(lines, labels, loc="outside lower left", fontsize=style.SMALL)
