"""A child that a strategy proposes, and the trial that it becomes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evo_lib import checks
from evo_lib.evolution.space import Genome, Params


class Child(NamedTuple):
    """What `Strategy.breed` yields: a genome and, optionally, how it was made."""

    genome: Genome
    parents: tuple[int, ...] = ()  # their trial numbers
    crossed: Genome = ()  # the genome before mutation
    donors: tuple[int, ...] = ()  # for each gene, which parent gave it: 0 or 1
    origin: str = "bred"
    note: str = ""


@dataclass(slots=True)
class Trial:
    """One genome, how it was made and, once evaluated, its `metrics` and `error`.

    `origin` is "start", "given", "carried", "bred", "random", or "fill-in" for a random genome
    taken because the strategy kept repeating itself. `refused` holds the repeats that came before.
    A trial whose error was NaN or infinite has `failed`, and an infinite `error` so it ranks last.
    """

    number: int
    generation: int
    params: Params
    genome: Genome
    parents: tuple[int, ...] = field(default=(), repr=False)
    crossed: Genome = field(default=(), repr=False)
    donors: tuple[int, ...] = field(default=(), repr=False)
    origin: str = "bred"
    note: str = field(default="", repr=False)
    refused: tuple[Genome, ...] = field(default=(), repr=False)
    metrics: dict[str, Any] = field(default_factory=dict, repr=False)
    error: float = math.inf
    seconds: float = field(default=0.0, repr=False, compare=False)

    @property
    def failed(self) -> bool:
        return bool(self.metrics) and self.error == math.inf

    @property
    def mutated(self) -> tuple[int, ...]:
        """Which genes mutation changed."""
        return tuple(gene for gene, was in enumerate(self.crossed) if was != self.genome[gene])

    def finish(self, metrics: dict[str, Any], seconds: float) -> None:
        # Always the same NaN object, because dicts that hold it then compare equal.
        self.metrics = {
            name: math.nan if isinstance(value, float) and math.isnan(value) else value
            for name, value in metrics.items()
        }
        self.error = math.inf if math.isnan(metrics["error"]) else metrics["error"]
        self.seconds = seconds

    def __hash__(self) -> int:
        return hash((self.number, self.genome))


def as_metrics(result: Any) -> dict[str, Any]:
    """An objective's result as a dict of plain Python values, with NaN for undefined numbers."""
    metrics: dict[str, Any] = _plain(result)
    if not isinstance(metrics, dict):
        metrics = {"error": metrics}
    if type(metrics.get("error")) not in (float, int):
        allowed = 'a number, or a dict with a number under "error"'
        raise TypeError(checks.refusal("An objective's result", allowed, result))
    return metrics


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy and torch; a kept tensor would keep its graph alive
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else math.nan
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    return value
