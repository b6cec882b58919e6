"""Toy problems with a known optimum. Each is an objective that brings its own `space`."""

import math
from dataclasses import dataclass
from functools import cached_property

from evo_lib import checks
from evo_lib.evolution.space import Params, Space
from evo_lib.genes.choices import Choices
from evo_lib.genes.ranges import Range

LARGEST = 10_000  # number of bits, dimensions or steps


class Toy:
    optimum = 0.0
    best_value = 0  # of every gene
    space: Space

    @property
    def best_params(self) -> Params:
        return dict.fromkeys(self.space.names, self.best_value)

    @property
    def fingerprint(self) -> dict[str, str]:
        return {"toy": repr(self)}

    def _values(self, params: Params) -> list[float]:
        try:
            return [params[name] for name in self.space.names]
        except (KeyError, TypeError):
            allowed = f"a setting of {self!r}.space"
            raise ValueError(checks.refusal("params", allowed, params)) from None


@dataclass(frozen=True)
class Bits(Toy):
    bits: int = 20
    best_value = 1

    def __post_init__(self) -> None:
        checks.whole("bits", self.bits, 1, LARGEST)

    @cached_property
    def space(self) -> Space:  # type: ignore[override]
        return Space({f"bit_{at}": [0, 1] for at in range(self.bits)})


class OneMax(Bits):
    """Set every bit to 1. The error is the number of zeros, so every right step is rewarded."""

    label = "number of zeros"

    def __call__(self, params: Params) -> float:
        return float(self._values(params).count(0))


class LeadingOnes(Bits):
    """Only the ones before the first zero count, so at any time just one bit can help."""

    label = "bits after the leading ones"

    def __call__(self, params: Params) -> float:
        bits = self._values(params)
        leading_ones = bits.index(0) if 0 in bits else self.bits
        return float(self.bits - leading_ones)


@dataclass(frozen=True)
class Trap(Bits):
    """Blocks of bits that deceive: all ones costs 0, and any other block costs 1 plus its ones.

    Nearly every small step leads towards all zeros, which is as far from the optimum as can be.
    """

    block: int = 4
    label = "trap error"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bits % checks.whole("block", self.block, 2, LARGEST):
            raise ValueError(checks.refusal("bits", f"a multiple of block={self.block}", self.bits))

    def __call__(self, params: Params) -> float:
        bits = self._values(params)
        ones = (sum(bits[at : at + self.block]) for at in range(0, self.bits, self.block))
        return float(sum(0 if count == self.block else 1 + count for count in ones))


@dataclass(frozen=True)
class Sphere(Toy):
    """A smooth bowl of real numbers from -5 to 5. The error is the sum of their squares."""

    dimensions: int = 2
    label = "sphere function"

    def __post_init__(self) -> None:
        checks.whole("dimensions", self.dimensions, 1, LARGEST)

    @cached_property
    def space(self) -> Space:  # type: ignore[override]
        return Space(dict.fromkeys(_names(self.dimensions), Range(-5, 5)))

    def __call__(self, params: Params) -> float:
        return sum(x * x for x in self._values(params))


@dataclass(frozen=True)
class Rastrigin(Toy):
    """A bowl with a dip at each whole `x` and `y`, the deepest at (0, 0).

    Both run from -5 to 5, in `steps` steps from one dip to the next. With None they are ranges.
    """

    steps: int | None = 10
    dimensions: int = 2
    label = "Rastrigin function"

    def __post_init__(self) -> None:
        checks.whole("dimensions", self.dimensions, 1, LARGEST)
        if self.steps is not None:
            checks.whole("steps", self.steps, 2, LARGEST)

    @cached_property
    def space(self) -> Space:  # type: ignore[override]
        if self.steps is None:
            return Sphere(self.dimensions).space
        grid = [at / self.steps for at in range(-5 * self.steps, 5 * self.steps + 1)]
        return Space(dict.fromkeys(_names(self.dimensions), Choices(grid)))

    def __call__(self, params: Params) -> float:
        return sum(x * x + 10 * (1 - math.cos(math.tau * x)) for x in self._values(params))


def _names(dimensions: int) -> list[str]:
    return ["x", "y"][:dimensions] if dimensions <= 2 else [f"x_{at}" for at in range(dimensions)]
