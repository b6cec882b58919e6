"""A picture of each member of a generation: its network's map, or else its genes."""

import math
from functools import partial
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from PIL import Image, ImageDraw

from evo_lib.display import style
from evo_lib.display.pictures import as_address
from evo_lib.display.plots.networks import MOST_MEMBERS, Plane, shape_of
from evo_lib.display.record import Turnover, result_of, shades
from evo_lib.display.workbench.memory import Memory
from evo_lib.evolution.trial import Trial
from evo_lib.running.history import History
from evo_lib.text import listing

MOST_LEAVERS = 22
GENES_KEY = [("first value", style.FIRST_COLOUR), ("last value", style.LAST_COLOUR)]
ROWS_SIDE, GENES_SIDE, DOT_RADIUS = 256, 100, 3.8  # pixels


def gallery(
    search: History, generation: int, memory: Memory, plane: Plane | None, chosen: int | None
) -> dict[str, Any]:
    turnover, pictures = Turnover.of(search, generation), {}
    mostly_new = 2 * len(turnover.children) > len(turnover.after)

    def picture(trial: Trial) -> int:
        def draw() -> str:
            pixels = plane.picture(memory.model(trial)) if plane else _genes(search, trial)
            return as_address(Image.fromarray((255 * pixels).astype(np.uint8)))

        subject = plane or (trial.genome, search.space.sizes)
        pictures[trial.number] = memory.about(trial, subject, draw)
        return trial.number

    def tile(trial: Trial, leaves: bool) -> dict[str, Any]:
        is_new = generation > 0 and trial.generation == generation and not leaves
        parents = [search.trial(number) for number in trial.parents[:2]] if is_new else []
        if leaves:
            mark = "×"
        elif is_new and trial.origin in ("repeat", "fill-in"):
            mark = trial.origin
        elif mostly_new:  # only the exceptions are marked
            mark = "stays" if trial.generation < generation else ""
        else:
            mark = "new" if is_new else ""
        tip = f"trial {trial.number}"
        if trial.parents:
            tip += f", child of {' and '.join(map(str, trial.parents))}"
        return {
            "number": picture(trial),
            "parents": [picture(parent) for parent in parents],
            "error": result_of(search, trial),
            "shape": shape_of(trial.params) if plane and not leaves else "",
            "mark": mark,
            "tip": tip,
            "chosen": trial.number == chosen,
        }

    genes = listing(map(style.short, search.space.names), 6)
    caption = plane.caption if plane else f"a cell for each gene: {genes}"
    if len(turnover.after) > MOST_MEMBERS:
        caption += f". The best {MOST_MEMBERS} of {len(turnover.after):,}"
    return {
        "members": [tile(member, leaves=False) for member in turnover.after[:MOST_MEMBERS]],
        "leavers": [tile(leaver, leaves=True) for leaver in turnover.leavers[:MOST_LEAVERS]],
        "pictures": pictures,
        "rows": plane and memory.drawn.recall(plane, partial(_rows, plane)),
        "key": plane.key if plane else GENES_KEY,
        "caption": caption,
    }


def _genes(search: History, trial: Trial) -> np.ndarray:
    """The genes as a square of cells, read like text. An absent gene is blank."""
    shares = shades(search.space, trial.genome)
    columns = math.ceil(len(shares) ** 0.5)
    cells = np.full((math.ceil(len(shares) / columns), columns), np.nan)
    cells.flat[: len(shares)] = shares
    side = max(GENES_SIDE // columns - 2, 4)
    cell = np.pad(np.ones((side, side)), 1, constant_values=np.nan)  # with a blank border
    return style.GENE_COLOURS(np.kron(cells, cell))


def _rows(plane: Plane) -> str:
    """The table's rows as dots, which the browser lays over every map."""
    image = Image.new("RGBA", (ROWS_SIDE, ROWS_SIDE))
    pen = ImageDraw.Draw(image)
    for left, height, colour in zip(plane.lefts, plane.heights, plane.colours, strict=True):
        if not math.isnan(left + height):
            centre = ROWS_SIDE * left, ROWS_SIDE * (1 - height)
            pen.circle(centre, DOT_RADIUS, to_hex(colour), outline="#ffffffd0")
    return as_address(image)
