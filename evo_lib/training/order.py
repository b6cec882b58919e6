"""The order in which both trainers visit the rows, so that their weights can be compared."""

import numba
import numpy as np
from numba.extending import register_jitable


@register_jitable(_nrt=False)
def shuffle(order: np.ndarray, seed: np.uint64, epoch: int) -> None:
    """Fill `order` with the epoch's order of rows, which depends on nothing but the arguments."""
    state = seed + np.uint64(epoch) * np.uint64(0x9E3779B97F4A7C15)
    for mixer in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64 sets the epochs apart
        state = (state ^ (state >> np.uint64(30))) * np.uint64(mixer)
    for row in range(len(order)):  # Fisher and Yates, on Knuth's linear congruential generator
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((state >> np.uint64(32)) * np.uint64(row + 1)) >> np.uint64(32)
        order[row] = order[other]
        order[other] = row


@numba.njit
def batch_order(rows: int, seed: np.uint64, epoch: int) -> np.ndarray:
    """The order of the rows in this epoch, counted from 0."""
    order = np.empty(rows, np.intp)
    shuffle(order, seed, epoch)
    return order
