"""A search as a film, for slides."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from evo_lib import checks, files
from evo_lib.display import plots
from evo_lib.display.pictures import image_of
from evo_lib.display.plots.networks import TRAINERS, gallery_of
from evo_lib.display.record import trials_of
from evo_lib.running.history import History

LAST_FRAME = 2000  # milliseconds before the film starts again


@dataclass(frozen=True, repr=False)
class Animation:
    """A GIF that plays in a notebook."""

    gif: bytes

    def save(self, path: files.PathLike) -> Path:
        path = files.as_path(path)
        checks.choice("The file's ending", path.suffix.lower(), [".gif"])
        files.write_atomically(path, self.gif)
        return path

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        return {"image/gif": self.gif, "text/plain": "<an animation of a search>"}


def animate(
    search: History,
    x: str | None = None,
    y: str | None = None,
    *,
    frames: int = 20,
    seconds: float = 8.0,
) -> Animation:
    """The population, generation by generation, beside the growing curve. Show it, or `save` it.

    Networks appear as in `plots.networks`, over the columns `x` and `y`. For another objective the
    film shows the landscape over genes `x` and `y`; if none is named, and there are more than two,
    it shows each member's genes.

    frames: the most generations to show, evenly spread. seconds: how long they take in all.
    """
    trials_of(search)
    frames, seconds = checks.whole("frames", frames, 2, 200), checks.number("seconds", seconds, 0.1)
    if not search.populations:
        raise ValueError("There is nothing to animate: no generation has finished.")
    gallery = gallery_of(search, x, y) if isinstance(search.objective, TRAINERS) else None
    images = []
    whole = plots.convergence(search, ax=Figure((4, 5.2)).add_subplot())
    ticks = whole.get_yticks()  # every frame has the axes of the whole curve
    for generation in np.unique(np.linspace(0, len(search.populations) - 1, frames).round()):
        so_far = search.until(int(generation))
        figure = Figure((10, 5.2), dpi=100, layout="constrained")
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
        if gallery:
            gallery(so_far, left)
        elif x or y or len(search.space.names) == 2:
            plots.landscape_slice(so_far, x, y, ax=left)
        else:
            plots.population(so_far, ax=left)
        plots.convergence(so_far, ax=right).set_yscale(whole.get_yscale())
        right.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        right.set(xlim=whole.get_xlim(), ylim=whole.get_ylim())
        right.minorticks_off()
        images.append(image_of(figure).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE))
    durations = [1000 * seconds / len(images) for _ in images]
    durations[-1] = LAST_FRAME
    file = io.BytesIO()
    images[0].save(file, "gif", save_all=True, append_images=images[1:], duration=durations, loop=0)
    return Animation(file.getvalue())
