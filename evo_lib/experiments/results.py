"""What `compare` and `sweep` return: tables, tests and a verdict in plain words."""

import itertools
import math
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from evo_lib import checks
from evo_lib.evolution.space import Space
from evo_lib.experiments.landscape import Landscape
from evo_lib.experiments.significance import holm, settled, signed_rank
from evo_lib.rounding import reaches

if TYPE_CHECKING:
    import pandas as pd

NO_DIFFERENCE = "no detectable difference"


@dataclass(repr=False, eq=False)
class Comparison:
    """Strategies run on the same seeds. Read `verdict`, `summary()`, `tests()` or `to_frame()`.

    `curves[name][run, trial]` is the lowest error so far, and infinite until a trial succeeds.
    """

    curves: dict[str, np.ndarray]
    seeds: tuple[int, ...]
    budget: int
    label: str
    optimum: float | None
    target: float
    notes: list[str]
    landscape: Landscape | None

    @property
    def finals(self) -> dict[str, np.ndarray]:
        """Each strategy's lowest error on each seed."""
        return {name: curves[:, -1] for name, curves in self.curves.items()}

    def band(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lower quartile, median and upper quartile over the seeds, after each trial."""
        low, median, high = _quartiles(self.curves[checks.choice("name", name, self.curves)])
        return low, median, high

    def to_frame(self) -> "pd.DataFrame":
        """One row for each strategy, seed and number of trials, with the lowest error by then."""
        frame = self._keys().iloc[np.arange(len(self.curves)).repeat(len(self.seeds) * self.budget)]
        return frame.reset_index(drop=True).assign(
            seed=np.tile(np.repeat(self.seeds, self.budget), len(self.curves)),
            trials=np.tile(np.arange(1, self.budget + 1), len(self.curves) * len(self.seeds)),
            best_error=np.ravel(list(self.curves.values())),
        )

    def summary(self, target: float | None = None) -> "pd.DataFrame":
        """One row for each strategy: its final errors, and how often and how soon it hit `target`.

        `trials_to_target` is the median over all seeds, so it is infinite if half never got there.
        """
        target = self.target if target is None else checks.number("target", target)
        curves = np.stack(list(self.curves.values()), axis=1)
        low, median, high = _quartiles(curves[..., -1])
        reached = reaches(curves, target) & np.isfinite(curves)
        needed = np.where(reached[..., -1], reached.argmax(-1) + 1, math.inf)
        columns = {"median_error": median, "lower_quartile": low, "upper_quartile": high}
        if self.landscape is not None:
            ranks = np.vectorize(self.landscape.rank)(curves[..., -1])
            columns["median_rank"] = np.median(ranks, axis=0)
        columns["success_rate"] = reached[..., -1].mean(0)
        return self._keys().assign(**columns, trials_to_target=np.median(needed, axis=0))

    def tests(self, level: float = 0.05) -> "pd.DataFrame":
        """Wilcoxon's signed-rank test of the final errors, one row for each pair of strategies.

        Wins, ties and losses are those of the first. `p_corrected` has Holm's correction: if all
        the strategies are equally good, the chance that any row names a winner is at most `level`.
        """
        import pandas as pd

        checks.number("level", level, 0, 1)
        finals, pairs, rows = self.finals, self._pairs(), []
        outcomes = [signed_rank(finals[first], finals[second]) for first, second in pairs]
        corrected = holm([p for _, p in outcomes], math.comb(len(finals), 2))
        for (first, second), (lean, p), safe_p in zip(pairs, outcomes, corrected, strict=True):
            one, other = settled(finals[first]), settled(finals[second])
            counts = (one < other).sum(), (one == other).sum(), (one > other).sum()
            winner, loser = (first, second) if lean < 0 else (second, first)
            verdict = f"{winner} beats {loser}" if lean and safe_p <= level else NO_DIFFERENCE
            rows.append((first, second, *counts, p, safe_p, verdict))
        names = ["first", "second", "wins", "ties", "losses", "p", "p_corrected", "verdict"]
        return pd.DataFrame(rows, columns=names)

    @property
    def verdict(self) -> str:
        """What the tests show at the 5% level, and anything that should temper trust in it."""
        pairs = math.comb(len(self.curves), 2)
        needed = math.ceil(math.log2(2 * pairs / 0.05)) if pairs else 0
        if len(self.seeds) < needed:
            finding = [f"Too few seeds to detect any difference: that takes at least {needed}."]
        else:
            finding = [self._finding(list(self.tests()["verdict"]))] if pairs else []
        return " ".join(finding + self.notes)

    def _finding(self, verdicts: list[str]) -> str:
        wins = [verdict for verdict in verdicts if verdict != NO_DIFFERENCE]
        if not wins:
            return "No detectable difference between the strategies."
        rest = f" Otherwise there is {NO_DIFFERENCE}." if len(wins) < len(verdicts) else ""
        return f"At the 5% level, {'; '.join(wins)}.{rest}"

    def _pairs(self) -> list[tuple[str, str]]:
        return list(itertools.combinations(self.curves, 2))

    def _keys(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"strategy": list(self.curves)})

    def _heading(self) -> str:
        runs = f"{len(self.seeds):,} seed{'s' * (len(self.seeds) > 1)}"
        optimum = "" if self.optimum is None else f" The optimum is {self.optimum:.4g}."
        return (
            f"Lowest {self.label} within a budget of {self.budget:,}, on {runs}.{optimum} "
            f"The target is {self.target:.4g} or less."
        )

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, float_format=_number)
        return f"{self._heading()}\n{table}\n{self.verdict}"

    def _repr_html_(self) -> str:
        table = self.summary().to_html(index=False, float_format=_number, border=0, max_rows=60)
        text = f"<p>{escape(self._heading())}</p>{table}<p><b>{escape(self.verdict)}</b></p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{text}</div>'  # "$" is not LaTeX


@dataclass(repr=False, eq=False)
class Sweep(Comparison):
    """A comparison of one strategy's `settings`; its tables have a column for each of them.

    `tests()` sets the combination with the lowest median against each of the others.
    """

    grid: Space = field(kw_only=True)

    @property
    def settings(self) -> tuple[str, ...]:
        return self.grid.names

    @property
    def best(self) -> dict[str, Any]:
        """The settings with the lowest median final error; among equals, the lowest mean."""
        return self.grid.decode(list(self.grid.genomes())[list(self.curves).index(self._leader())])

    def _leader(self) -> str:
        finals = self.finals
        return min(finals, key=lambda name: (np.median(finals[name]), finals[name].mean()))

    def _pairs(self) -> list[tuple[str, str]]:
        leader = self._leader()
        return [(leader, name) for name in self.curves if name != leader]

    def _finding(self, verdicts: list[str]) -> str:
        return (
            f"The lowest median is at {self._leader()}. Against {verdicts.count(NO_DIFFERENCE)} "
            f"of the other {len(verdicts)} there is {NO_DIFFERENCE} at the 5% level."
        )

    def _keys(self) -> "pd.DataFrame":
        import pandas as pd

        genes = zip(self.grid.describe().values(), self.grid.ordered, strict=True)
        # As text, because pandas would take a mutation rate of None for a missing cell.
        columns = (values if numbers else map(str, values) for values, numbers in genes)
        return pd.DataFrame(itertools.product(*columns), columns=list(self.settings))


def _quartiles(values: np.ndarray) -> np.ndarray:
    """Along the first axis. NumPy's own interpolation turns infinite values into NaN."""
    shares = 0.25, 0.5, 0.75
    below, above = (np.quantile(values, shares, axis=0, method=m) for m in ("lower", "higher"))
    return (below + above) / 2


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
