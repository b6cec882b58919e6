"""scikit-learn's `cv_results_`, put together from those of many small grid searches."""

import math
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import rankdata

Row = dict[str, Any]  # one candidate's entries


def rows_of(results: dict[str, Any]) -> list[Row]:
    return [dict(zip(results, row, strict=True)) for row in zip(*results.values(), strict=True)]


def scorer_names(results: dict[str, Any]) -> list[str]:
    return [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]


def tabulate(rows: list[Row], splits: int, error_score: Any) -> dict[str, Any]:
    """The table, in which a fit that failed has `error_score` from every scorer."""
    table: dict[str, Any] = {"generation": np.array([row["generation"] for row in rows])}
    for key in "mean_fit_time", "std_fit_time", "mean_score_time", "std_score_time":
        table[key] = np.array([row.get(key, 0.0) for row in rows])
    candidates = [row["params"] for row in rows]
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        table[f"param_{name}"] = _masked(candidates, name)
    table["params"] = candidates
    fullest = max(rows, key=len)
    for score in [key.removeprefix("split0_") for key in fullest if key.startswith("split0_")]:
        keys = [f"split{at}_{score}" for at in range(splits)]
        scores = np.array([[row.get(key, math.nan) for row in rows] for key in keys])
        if isinstance(error_score, Real):
            scores[np.isnan(scores)] = error_score
        table.update(zip(keys, scores, strict=True))
        table[f"mean_{score}"], table[f"std_{score}"] = scores.mean(axis=0), scores.std(axis=0)
        if score.startswith("test_"):
            means = np.nan_to_num(scores.mean(axis=0), nan=-math.inf)
            table[f"rank_{score}"] = rankdata(-means, method="min").astype(np.int32)
    return table


def _masked(candidates: list[dict[str, Any]], name: str) -> np.ma.MaskedArray:
    """A parameter's values, masked where a candidate lacks it."""
    values = {at: candidate[name] for at, candidate in enumerate(candidates) if name in candidate}
    numeric = all(isinstance(value, Real) for value in values.values())
    kind = np.array(list(values.values())).dtype if numeric else object
    column = np.ma.masked_all(len(candidates), kind)
    for at, value in values.items():
        column[at] = value
    return column
