"""Tables with two inputs, `x` and `y`, so that all that a network has learnt fits in a picture.

In each, the task is to predict `colour`. The points lie between about -1 and 1, and `noise` is the
standard deviation of a random shift of each point.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.dataset.loading import load
from evo_lib.dataset.table import Dataset

# A shape gets each point's class, 0 or 1, and returns the points' x and y.
Shape = Callable[[np.ndarray, np.random.Generator], tuple[np.ndarray, np.ndarray]]
SPIRAL_TURNS = 1.75  # with more, most searches never get off the plateau of bad settings
SQUARES = 4  # along one side of the checkerboard


def spirals(rows: int = 1000, noise: float = 0.04, seed: int = 0) -> Dataset:
    """Two arms that wind around each other. A small network can barely follow them."""
    return _draw("Spirals", _spirals, rows, noise, seed)


def moons(rows: int = 1000, noise: float = 0.08, seed: int = 0) -> Dataset:
    """Two half circles that reach into each other. This is the easiest shape."""
    return _draw("Moons", _moons, rows, noise, seed)


def circles(rows: int = 1000, noise: float = 0.05, seed: int = 0) -> Dataset:
    """Four rings, one inside the other, whose colours alternate."""
    return _draw("Circles", _circles, rows, noise, seed)


def checkerboard(rows: int = 1000, noise: float = 0.0, seed: int = 0) -> Dataset:
    """Four by four squares. Neither `x` nor `y` alone says anything about the colour."""
    return _draw("Checkerboard", _checkerboard, rows, noise, seed)


def _spirals(labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    radius = np.sqrt(rng.uniform(0.01, 1, len(labels)))  # the root spreads points evenly on an arm
    angle = 2 * np.pi * SPIRAL_TURNS * radius + np.pi * labels
    return radius * np.cos(angle), radius * np.sin(angle)


def _moons(labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    angle = rng.uniform(0, np.pi, len(labels))
    side = 1 - 2 * labels  # the second moon is the first, turned half round
    return side * (0.66 * np.cos(angle) - 0.33), side * (1.2 * np.sin(angle) - 0.45)


def _circles(labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    is_outer = rng.random(len(labels)) < 0.7  # longer rings get more of the points
    radius = 0.16 + 0.28 * (labels + 2 * is_outer)
    angle = rng.uniform(0, 2 * np.pi, len(labels))
    return radius * np.cos(angle), radius * np.sin(angle)


def _checkerboard(labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    column = rng.integers(SQUARES, size=len(labels))
    row = 2 * rng.integers(SQUARES // 2, size=len(labels)) + (column + labels) % 2
    x, y = np.array([column, row]) + rng.random((2, len(labels)))
    return 2 * x / SQUARES - 1, 2 * y / SQUARES - 1


def _draw(name: str, shape: Shape, rows: int, noise: float, seed: int) -> Dataset:
    rows = checks.whole("rows", rows, 50, 1_000_000)
    noise = checks.number("noise", noise, 0, 10)
    rng = np.random.default_rng(checks.whole("seed", seed))
    labels = np.arange(rows) % 2
    x, y = (shape(labels, rng) + rng.normal(0, noise, (2, rows))).round(4)
    table = pd.DataFrame({"x": x, "y": y, "colour": np.take(["blue", "orange"], labels)})
    return load(table, "colour", positive="orange", name=name, seed=seed)
