"""How often is a search still near chance after 100 trials, where most networks learn nothing?

    python -m benchmarks.plateaus

Each trial trains a real network on two classes of equal size. Guided's defaults were chosen on a
grid for the spirals, with seeds from 1,000 up.
"""

import numpy as np
import pandas as pd

import evo_lib as evo

SEEDS, BUDGET = 80, 100
SPACE = evo.Space(
    width=evo.Range(2, 32, log=True, whole=True),
    depth=[1, 2, 3, 4],
    activation=["relu", "tanh"],
    batch_size=evo.Range(16, 256, log=True, whole=True),
    learning_rate=evo.Range(1e-4, 1, log=True),
    epochs=evo.Range(10, 80, log=True, whole=True),
    optimizer=["sgd", "adam"],
    weight_decay=evo.Range(1e-6, 0.1, log=True),
)


def spirals(turns: float = 2.5, rows: int = 900):
    rng, labels = np.random.default_rng(0), np.arange(rows) % 2
    radius = np.sqrt(rng.uniform(0.01, 1, rows))
    angle = 2 * np.pi * turns * radius + np.pi * labels
    x, y = radius * [np.cos(angle), np.sin(angle)] + rng.normal(0, 0.02, (2, rows))
    return evo.load(pd.DataFrame({"x": x, "y": y, "label": labels}), "label")


def parity(inputs: int = 5, rows: int = 900):
    """The class says whether the number of positive inputs is odd."""
    table = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (rows, inputs))).add_prefix("x")
    return evo.load(table.assign(label=(table > 0).sum(axis=1) % 2), "label")


def problems() -> dict[str, tuple]:
    """Each objective, and the error above which it is near chance."""
    return {
        "spirals": (evo.NetworkObjective(spirals(), folds=1), 0.3),
        "spirals, log loss": (evo.NetworkObjective(spirals(), folds=1, metric="log_loss"), 0.55),
        "parity": (evo.NetworkObjective(parity(), folds=1), 0.3),
    }


def is_stuck(objective, near_chance: float, strategy: evo.Strategy, seed: int) -> bool:
    search = evo.Search(SPACE, objective, strategy, seed)
    return search.run(BUDGET, target=near_chance, progress=False).best.error > near_chance


def main() -> None:
    rows = {
        name: {
            type(strategy).__name__: sum(is_stuck(*problem, strategy, s) for s in range(SEEDS))
            for strategy in (evo.Guided(), evo.RandomSearch())
        }
        for name, problem in problems().items()
    }
    print(f"Searches, of {SEEDS}, that are near chance after {BUDGET} trials.\n")
    print(pd.DataFrame(rows).T.to_markdown())


if __name__ == "__main__":
    main()
