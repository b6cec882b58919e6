"""A child that a strategy proposes, and the trial that it becomes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evo_lib import checks
from evo_lib.evolution.space import Genome, Params


class Child(NamedTuple):
    """What `Strategy.breed` yields: a genome and, if you like, how it was made."""

    genome: Genome
    parents: tuple[int, ...] = ()  # their trial numbers
    crossed: Genome = ()  # the genome before mutation
    donors: tuple[int, ...] = ()  # for each gene, which parent gave it: 0 or 1
    origin: str = "bred"
    note: str = ""


@dataclass(slots=True, repr=False)
class Trial:
    """One genome, how it was made and, once it is evaluated, its `metrics` and `error`.

    Lower errors are better. A trial whose error was NaN or infinite has `failed`, and ranks last.
    """

    number: int
    generation: int
    params: Params
    genome: Genome
    parents: tuple[int, ...] = ()
    crossed: Genome = ()
    donors: tuple[int, ...] = ()
    origin: str = "bred"  # or "start", "given", "carried", "random", "fill-in" or "repeat"
    note: str = ""
    refused: tuple[Genome, ...] = ()  # the repeats that the strategy proposed before it
    metrics: dict[str, Any] = field(default_factory=dict)
    error: float = math.inf

    # A Search fills in the rest. The loop does not need it.
    curve: tuple[float, ...] = ()  # the errors that the objective yielded
    stopped: bool = False  # it was stopped early, so its error is a forecast
    message: str = field(default="", compare=False)  # why it failed
    seed: int = field(default=0, compare=False)
    folder: Path | None = field(default=None, compare=False)
    seconds: float = field(default=0.0, compare=False)
    started: float = field(default=0.0, compare=False)  # in seconds for which the search had run
    ended: float = field(default=0.0, compare=False)

    def finish(self, result: Any) -> None:
        """Take the objective's result: an error, or a dict of metrics that holds "error"."""
        self.metrics = as_metrics(result)
        self.error = math.inf if math.isnan(self.metrics["error"]) else self.metrics["error"]

    def take_result(self, other: "Trial") -> None:
        """Take the result of an earlier trial of the same setting."""
        self.metrics, self.error = other.metrics, other.error
        self.curve, self.stopped, self.message = other.curve, other.stopped, other.message
        self.seed, self.folder, self.seconds = other.seed, other.folder, other.seconds

    @property
    def failed(self) -> bool:
        return bool(self.metrics) and self.error == math.inf

    @property
    def score(self) -> float:
        """The result of an objective that `maximize` has wrapped."""
        return -self.error

    @property
    def mutated(self) -> tuple[int, ...]:
        """Which genes mutation changed."""
        return tuple(gene for gene, was in enumerate(self.crossed) if was != self.genome[gene])

    def __hash__(self) -> int:
        return hash((self.number, self.genome))

    def __repr__(self) -> str:
        result = "score" if self.metrics.get("score") == self.score else "error"
        names = "number", "generation", "params", "genome", "origin", result
        return f"Trial({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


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
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
