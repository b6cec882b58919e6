"""Which columns a tuned model relies on."""

import numpy as np
import pandas as pd

from evo_lib.training import metrics
from evo_lib.tuning.ensemble import smooth
from evo_lib.tuning.tune import Tuned

WORK = 2e10  # weights times rows, for all the columns together
FEWEST_ROWS, MOST_ROWS = 50, 2000


def column_importance(result: Tuned) -> pd.Series:
    """How much worse the model does on test rows when a column is shuffled, largest first."""
    model, name = result.model, smooth(result.metric)
    rng, tested = np.random.default_rng(result.search.seed), len(result.data.test)
    count = int(np.clip(WORK / model.weights / len(model.features), FEWEST_ROWS, MOST_ROWS))
    rows = np.resize(rng.permutation(tested), count)  # few rows are shuffled several times
    shuffled, truth = rng.permutation(count), result.test.truth[rows]
    # Shuffling a column's inputs is the same as shuffling it, and spares encoding again.
    encoded = [encoder.inputs(result.data.test.iloc[rows]) for encoder in model.encoders]
    cuts = [np.cumsum([column.width for column in one.columns])[:-1] for one in model.encoders]
    usual, losses = metrics.error_of(name, truth, model.answers(encoded)), []
    for blocks in zip(*map(np.hsplit, encoded, cuts), strict=True):
        for block in blocks:
            block[:] = block[shuffled]
        losses.append(metrics.error_of(name, truth, model.answers(encoded)) - usual)
        for block in blocks:
            block[shuffled] = block.copy()
    return pd.Series(losses, model.features, name="importance").sort_values(ascending=False)
