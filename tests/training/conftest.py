import numpy as np
import pandas as pd
import pytest

import evo_lib as evo


@pytest.fixture(scope="session")
def tables():
    """A small table for each task, with a blank cell, a category and an index of its own."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "height": rng.normal(170, 10, 150).round(1),
            "weight": rng.normal(70, 9, 150).round(1),
            "town": rng.choice(["north", "south", "<script>"], 150),
        },
        index=[f"row {number}" for number in range(150)],
    )
    signal = rows["height"] - rows["weight"] + 8 * (rows["town"] == "south")
    rows.iloc[3, 0] = np.nan
    targets = {
        "binary": np.where(signal > 102, "yes", "no"),
        "multiclass": pd.qcut(signal, 3, ["low", "middle", "top"]).astype(str),
        "regression": 5000 + 100 * signal,
    }
    return {
        task: evo.load(rows.assign(answer=target), "answer", task=task)
        for task, target in targets.items()
    }


@pytest.fixture(params=["binary", "multiclass", "regression"])
def table(request, tables):
    return tables[request.param]
