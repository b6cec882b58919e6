"""Population-based training against the same networks left alone, at equal epochs.

Both start from the same 12 members, train each for 100 epochs and take the trial with the lowest
validation error. That trial's saved model is judged on the test rows.
"""

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

import evo_lib as evo

SEEDS, EPOCHS = 30, 100
CASES = [("checkerboard", 10), ("circles", 10), ("moons", 10), ("spirals", 10), ("spirals", 25)]


def error_on_test_rows(problem, epochs_in_round, share, seed):
    space = evo.Space(
        activation=["tanh"],
        epochs=[epochs_in_round],
        optimizer=["sgd", "adam"],
        learning_rate=evo.Range(1e-4, 1, log=True),
        weight_decay=evo.Range(1e-6, 0.1, log=True),
        batch_size=[16, 32, 64, 128, 256],
    )
    search = evo.Search(space, problem, evo.PopulationBased(share=share), seed)
    search.run(generations=EPOCHS // epochs_in_round - 1, progress=False)
    model, rows = evo.load_model(search.best.folder / "model.npz"), problem.data.test
    return (model.predict(rows) != rows["colour"]).mean()


def main():
    table = []
    for shape, epochs in CASES:
        problem = evo.Playground(shape)
        evolved, alone = (
            np.array([error_on_test_rows(problem, epochs, share, seed) for seed in range(SEEDS)])
            for share in (0.25, 0)
        )
        table.append(
            {
                "problem": shape,
                "epochs in a round": epochs,
                "median, evolved": np.median(evolved),
                "median, left alone": np.median(alone),
                "mean, evolved": evolved.mean(),
                "mean, left alone": alone.mean(),
                "seeds won": (evolved < alone).sum(),
                "seeds lost": (evolved > alone).sum(),
                "p": wilcoxon(evolved, alone).pvalue,
            }
        )
    print(pd.DataFrame(table).to_markdown(index=False, floatfmt=".3f"))


if __name__ == "__main__":
    main()
