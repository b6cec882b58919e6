"""Problems on which evolution shows: good settings are rare, and a trial takes a millisecond."""

from typing import Any

from evo_lib import checks
from evo_lib.dataset import shapes
from evo_lib.evolution.space import Space
from evo_lib.training.objectives import NetworkObjective

# An easier shape gets fewer epochs, or most settings would learn it.
SHAPES = {
    "spirals": (shapes.spirals, [5, 10, 20, 40, 80]),
    "moons": (shapes.moons, [1, 2, 3, 5, 8]),
    "circles": (shapes.circles, [3, 5, 10, 20, 40]),
    "checkerboard": (shapes.checkerboard, [10, 20, 40, 80, 160]),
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
            width=[2, 3, 4, 6, 8, 12, 16],
            depth=[1, 2, 3, 4],
            activation=["tanh", "relu"],
            optimizer=["sgd", "adam"],
            learning_rate=[0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0],
            weight_decay=[0.0, 0.0001, 0.001, 0.01, 0.1],
            batch_size=[16, 32, 64, 128, 256],
            epochs=epochs,
        )
