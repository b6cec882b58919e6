"""Problems on which evolution shows: good settings are rare, and a trial takes a millisecond."""

from typing import Any

from evo_lib import checks
from evo_lib.dataset import shapes
from evo_lib.evolution.space import Space
from evo_lib.training.objectives import NetworkObjective

RATES = [0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]
# An easier shape gets fewer epochs, or most settings would learn it.
SHAPES = {
    "spirals": (shapes.spirals, [2, 3, 4, 6, 8, 12, 16, 24, 32]),
    "moons": (shapes.moons, [1, 2, 3, 4, 6, 8]),
    "circles": (shapes.circles, [3, 4, 6, 8, 12, 16, 24, 32, 48]),
    "checkerboard": (shapes.checkerboard, [8, 12, 16, 24, 32, 48, 64, 96, 128]),
}


class Playground(NetworkObjective):
    """A network's error on a shape with two inputs. Like a toy, it brings its own `space`.

        problem = evo.Playground("spirals")
        search = evo.Search(problem.space, problem, evo.Generational()).run(100)

    shape: "spirals", "moons", "circles" or "checkerboard". Its points are in `data`, and a fifth
        of their training rows is held out to measure the error.
    drawing: `rows`, `noise` or `seed`, as `evo.spirals` takes them.
    """

    def __init__(self, shape: str = "spirals", **drawing: Any) -> None:
        draw, epochs = SHAPES[checks.choice("shape", shape, SHAPES)]
        super().__init__(draw(**drawing), folds=1)
        self.space = Space(
            width=[2, 3, 4, 5, 6, 8, 10, 12, 16],
            depth=[1, 2, 3, 4],
            activation=["tanh", "relu"],
            optimizer=["sgd", "adam"],
            learning_rate=RATES,
            weight_decay=[0.0, 0.0001, 0.001, 0.01, 0.1],
            batch_size=[16, 24, 32, 48, 64, 96, 128, 256],
            epochs=epochs,
        )
