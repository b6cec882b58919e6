"""The one allowance for rounding: 1 - 0.955 is a hair above 0.045, and should count as equal."""

from typing import Any

import numpy as np

DIGITS = 9
ALLOWANCE = 10.0**-DIGITS  # as a share of the number's size
SINGLE_PRECISION = 1e-6  # the same for a result that is computed twice, by networks in float32


def reaches(error: Any, target: Any) -> Any:
    """Whether an error, or each of an array, is as low as the target."""
    return error <= target + ALLOWANCE * abs(target)


def settled(values: Any) -> Any:
    """The values rounded to the allowance, for counting ties."""
    fractions, exponents = np.frexp(np.asarray(values, float))
    return np.ldexp(np.round(fractions, DIGITS), exponents)
