"""Whether a difference between strategies is more than luck."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evo_lib.rounding import settled

MOST_EXACT = 200  # pairs; beyond, counting is slow and the normal curve is close
FEW_RUNS = 8
LEVEL = 0.05


def are_paired(first: list[Any], *others: list[Any]) -> bool:
    """Whether all these lists hold the same seeds, each of them once. None is an unknown seed."""
    if None in first or len(set(first)) < len(first):
        return False
    return all(len(other) == len(first) and set(other) == set(first) for other in others)


class Duel(NamedTuple):
    """A test of two strategies' final errors. The wins, ties and losses are those of the first."""

    first: str
    second: str
    paired: bool
    wins: int
    ties: int
    losses: int
    p: float
    winner: str  # as far as the test leans, whether or not that is luck
    loser: str


def duel(first: str, second: str, seeds: dict[str, list], errors: dict[str, np.ndarray]) -> Duel:
    one, other = errors[first], errors[second]
    if paired := are_paired(seeds[first], seeds[second]):
        one, other = one[np.argsort(seeds[first])], other[np.argsort(seeds[second])]
        lean, p = signed_rank(one, other)
    else:
        lean, p = rank_sum(one, other)
        one = one[:, np.newaxis]  # so that each run meets all of the other's
    one, other = settled(one), settled(other)
    wins, ties, losses = np.sum(one < other), np.sum(one == other), np.sum(one > other)
    winner, loser = (first, second) if lean < 0 else (second, first)
    return Duel(first, second, paired, wins, ties, losses, p, winner, loser)


def too_few(seeds: dict[str, list]) -> str:
    """A sentence, if it could be luck even when one strategy wins every time."""
    outcomes_needed = 2 * math.comb(len(seeds), 2) / LEVEL
    *_, fewer, more = sorted(map(len, seeds.values()))
    if are_paired(*seeds.values()):
        needed = math.ceil(math.log2(outcomes_needed))
        if more < needed:
            return f"Too few seeds to detect any difference: that takes at least {needed}."
    elif fewer == 1 or math.comb(fewer + more, fewer) < outcomes_needed:
        return "Too few runs to detect any difference."
    return ""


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


def rank_sum(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Mann and Whitney's test, for errors that are not paired. It answers as `signed_rank` does."""
    from scipy import stats

    first, second = settled(first), settled(second)
    fewest = min(len(first), len(second))
    if fewest < 2 or len({*first, *second}) == 1:
        return 0, 1
    # With few runs and ties, the normal curve claims too much.
    method = stats.PermutationMethod(rng=0, batch=500) if fewest <= FEW_RUNS else "asymptotic"
    losses, p = stats.mannwhitneyu(first, second, method=method)
    return losses - len(first) * len(second) / 2, float(p)


def holm(p_values: Sequence[float], family: int) -> np.ndarray:
    """Holm's correction, for p-values that were picked from `family` possible tests."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * (family - np.arange(len(order)))
    return np.maximum.accumulate(scaled).clip(max=1)[order.argsort()]


def quartiles(values: np.ndarray) -> np.ndarray:
    """Lower quartile, median and upper quartile along the first axis.

    NumPy's own interpolation turns infinite values into NaN.
    """
    ordered, places = np.sort(values, axis=0), (len(values) - 1) * np.array([0.25, 0.5, 0.75])
    return (ordered[np.floor(places).astype(int)] + ordered[np.ceil(places).astype(int)]) / 2


def mean_interval(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis, between the ends of its 95% interval by Student's t."""
    from scipy import stats

    values = np.where(np.isfinite(values), values, math.nan)
    mean, count, margin = values.mean(axis=0), len(values), 0
    if count > 1:
        margin = stats.t.ppf(0.975, count - 1) * values.std(axis=0, ddof=1) / math.sqrt(count)
    return np.array([mean - margin, mean, mean + margin])
