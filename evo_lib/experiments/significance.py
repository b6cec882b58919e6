"""Whether a difference between strategies is more than luck."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

MOST_EXACT = 200  # pairs; beyond, counting is slow and the normal curve is close


def settled(values: Any) -> np.ndarray:
    """The values to about ten digits, so that an error of 1 - 0.955 ties with 0.045."""
    fractions, exponents = np.frexp(np.asarray(values, float))
    return np.ldexp(fractions.round(10), exponents)


def signed_rank(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Wilcoxon's test on paired errors: a sum that is negative if `first` is lower, and its p.

    Searches often end on equal errors. With such ties SciPy approximates from 14 pairs up, and
    then claims too much, so we count the outcomes. A failed run loses by more than any other.
    """
    unequal = settled(first) != settled(second)
    differences = settled(first[unequal] - second[unequal])
    _, group, counts = np.unique(abs(differences), return_inverse=True, return_counts=True)
    ranks = (2 * counts.cumsum() - counts + 1)[group]  # doubled, so that shared ranks are whole
    total = float(np.sign(differences) @ ranks)
    if len(ranks) > MOST_EXACT:
        return total, math.erfc(abs(total) / math.sqrt(2) / np.linalg.norm(ranks))
    # chances[s]: that the ranks of one side add up to s, if a coin gives each rank its side.
    chances = np.zeros(ranks.sum() + 1)
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[:-rank]
        chances /= 2
    smaller_side = int(ranks.sum() - abs(total)) // 2
    return total, min(1.0, 2 * float(chances[: smaller_side + 1].sum()))


def holm(p_values: Sequence[float], family: int) -> np.ndarray:
    """Holm's correction, for p-values that were picked from `family` possible tests."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * (family - np.arange(len(order)))
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()]
