"""Many runs of several strategies: their tables, their tests and a verdict in plain words."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evo_lib import checks
from evo_lib.experiments.landscape import Landscape, ground_truth
from evo_lib.experiments.latex import to_latex
from evo_lib.experiments.runs import UNITS, Run, at_one_budget, opened, reduce
from evo_lib.experiments.significance import LEVEL, are_paired, duel, holm, quartiles, too_few
from evo_lib.rounding import reaches, settled
from evo_lib.running.history import History
from evo_lib.text import as_written, counted, format_number, listing

if TYPE_CHECKING:
    import pandas as pd

NO_DIFFERENCE = "no detectable difference"


@dataclass(repr=False, eq=False)
class Comparison:
    """Runs of several strategies, from `evo.compare` or `Comparison.of`.

    Read `verdict`, `summary()`, `tests()` or `to_frame()`. `searches[name]` holds the runs as they
    were given. For an objective from `evo.maximize`, every number that it shows is a score.
    """

    searches: dict[str, list[Any]]
    runs: dict[str, list[Run]]
    budget: float
    x: str  # the budget's unit
    label: str
    maximized: bool
    optimum: float | None = None
    target: float = math.nan
    landscape: Landscape | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        runs: Mapping[str, Iterable[Any]],
        budget: float | None = None,
        x: str = "trial",
        *,
        target: float | None = None,
        optimum: float | None = None,
        label: str | None = None,
        maximize: bool = False,
    ) -> Self:
        """Compare finished runs: `Comparison.of({"ours": searches, "theirs": studies})`.

        A run is a search, a journal, an Optuna study, or a list with each trial's error.
        budget, x: where the runs are compared, in "trial", "epoch" or "time". By default that is
            where the shortest run stops, unless it converged or used up its space.
        target: what counts as success. By default it is the error of a landscape's best 1% of
            settings, or else the optimum, or else the median result of all runs.
        optimum, label: by default, what the searches' objective says.
        maximize: the lists hold scores, of which higher is better.
        """
        searches = opened(runs)
        reduced = reduce(searches, checks.flag("maximize", maximize))
        reduced, budget, notes = at_one_budget(reduced, budget, x)
        maximized = next(iter(reduced.values()))[0].maximized
        ours = [one for name in searches for one in searches[name] if isinstance(one, History)]
        labels = list(dict.fromkeys(search.traits.label for search in ours))
        if len(labels) > 1:
            notes.append(f"The searches do not measure the same thing: {listing(labels)}.")
        label = label or next(iter(labels), "score" if maximized else "error")
        result = cls(searches, reduced, budget, x, str(label), maximized, notes=notes)
        result.landscape, known = ground_truth(ours)
        if optimum is not None:
            result.optimum = checks.number("optimum", optimum)
        elif known is not None:
            result.optimum = result.shown(known)
        result.target = checks.number("target", target) if target is not None else result._target()
        finals = np.concatenate(list(result._final_errors.values()))
        if failures := np.isinf(finals).sum():
            notes.append(f"In {failures:,} of {len(finals):,} searches no trial succeeded.")
        return result

    def shown(self, errors: Any) -> Any:
        """Errors as scores, if the objective is maximised. It also turns scores into errors."""
        return 0 - errors if self.maximized else errors

    @property
    def seeds(self) -> tuple[int, ...]:
        """The seeds, if every strategy ran on the same ones."""
        seeds = list(self._seeds.values())
        return tuple(seeds[0]) if are_paired(*seeds) else ()

    @cached_property
    def curves(self) -> dict[str, np.ndarray]:
        """`curves[name][run, trial]` is the best so far, and infinite until a trial succeeds."""
        runs = {
            name: [run.until(self.x, self.budget) for run in own] for name, own in self.runs.items()
        }
        longest = max(len(run) for own in runs.values() for run in own)
        trials = np.arange(self.budget if self.x == "trial" else max(longest, 1)) + 1
        return {
            name: self.shown(np.array([run.best_after("trial", trials) for run in own]))
            for name, own in runs.items()
        }

    @property
    def finals(self) -> dict[str, np.ndarray]:
        """The best of each run, within the budget."""
        return {name: self.shown(errors) for name, errors in self._final_errors.items()}

    @cached_property
    def ranking(self) -> list[str]:
        """The strategies, with the best median first; among equals, the best mean."""
        finals = self._final_errors
        return sorted(finals, key=lambda name: (self._medians[name], finals[name].mean()))

    def errors(self, name: str, x: str, amounts: np.ndarray) -> np.ndarray:
        """A row for each run, with its lowest error after each amount of trials, epochs or time."""
        return np.array([run.best_after(x, amounts) for run in self.runs[name]])

    def band(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lower quartile, median and upper quartile over the runs, after each trial."""
        low, median, high = quartiles(self.curves[checks.choice("name", name, self.runs)])
        return low, median, high

    def to_frame(self) -> "pd.DataFrame":
        """One row for each strategy, run and number of trials, with the best result by then."""
        runs = [(at, run) for at, name in enumerate(self.runs) for run in self.runs[name]]
        curves = np.concatenate(list(self.curves.values()))
        rows, trials = np.indices(curves.shape).reshape(2, -1)
        frame = self._keys().iloc[np.array([at for at, _ in runs])[rows]].reset_index(drop=True)
        if not self.seeds:
            frame["run"] = np.concatenate([range(len(each)) for each in self.runs.values()])[rows]
        frame["seed"], frame["trials"] = np.array([run.seed for _, run in runs])[rows], trials + 1
        return frame.assign(**{f"best_{self._measure}": curves.ravel()})

    def summary(self, target: float | None = None) -> "pd.DataFrame":
        """One row for each strategy: its results, and how often and how soon it hit `target`.

        `trials_to_target` is the median over all runs, so it is infinite if half never got there.
        """
        import pandas as pd

        target = self.target if target is None else checks.number("target", target)
        rows = []
        for name, curves in self.curves.items():
            low, median, high = quartiles(curves[:, -1])
            row = {f"median_{self._measure}": median, "lower_quartile": low, "upper_quartile": high}
            if self.landscape is not None:
                row["median_rank"] = np.median(
                    list(map(self.landscape.rank, self._final_errors[name]))
                )
            reached = self.reached(self.shown(curves), target)
            needed = np.where(reached[:, -1], reached.argmax(axis=1) + 1, math.inf)
            row |= {"success_rate": reached[:, -1].mean(), "trials_to_target": np.median(needed)}
            rows.append(row)
        return pd.concat([self._keys(), pd.DataFrame(rows)], axis=1)

    def reached(self, errors: np.ndarray, target: float) -> np.ndarray:
        return reaches(errors, self.shown(target)) & np.isfinite(errors)

    def tests(self, level: float = LEVEL) -> "pd.DataFrame":
        """A test of the final results, with one row for each pair of strategies.

        Runs on the same seeds are `paired`, and get Wilcoxon's signed-rank test. Others get Mann
        and Whitney's, and each run meets all of the other's. Wins, ties and losses are those of the
        first. `p_corrected` has Holm's correction: if all the strategies are equally good, the
        chance that any row names a winner is at most `level`.
        """
        import pandas as pd

        checks.number("level", level, 0, 1)
        rows = [duel(pair, self._seeds, self._final_errors) for pair in self._pairs()]
        corrected = holm([row["p"] for row in rows], math.comb(len(self.runs), 2))
        for row, p in zip(rows, corrected, strict=True):
            verdict = f"{row['winner']} beats {row['loser']}" if p <= level else NO_DIFFERENCE
            row |= {"p_corrected": p, "verdict": verdict}
        columns = ["first", "second", "paired", "wins", "ties", "losses", "p", "p_corrected"]
        return pd.DataFrame(rows, columns=[*columns, "verdict"])

    def to_latex(self) -> str:
        """The summary as a LaTeX table. `evo.to_latex` takes any other table."""
        return to_latex(self.summary())

    @property
    def verdict(self) -> str:
        """What the tests show at the 5% level, and anything that should temper trust in it."""
        return " ".join([*self._findings(), *self.notes])

    @property
    def extent(self) -> str:
        """The budget in words."""
        if self.x == "trial":
            return counted(int(self.budget), "trial")
        return f"{format_number(self.budget)} {UNITS[self.x]}"

    @property
    def repeats(self) -> str:
        """The number of runs in words."""
        counts = [len(runs) for runs in self.runs.values()]
        most = counted(max(counts), "seed" if self.seeds else "run")
        return most if min(counts) == max(counts) else f"{min(counts):,} to {most}"

    @cached_property
    def _final_errors(self) -> dict[str, np.ndarray]:
        return {name: self.shown(curves[:, -1]) for name, curves in self.curves.items()}

    @cached_property
    def _medians(self) -> dict[str, float]:
        return {name: settled(np.median(errors)) for name, errors in self._final_errors.items()}

    @cached_property
    def _seeds(self) -> dict[str, list[Any]]:
        return {name: [run.seed for run in own] for name, own in self.runs.items()}

    @property
    def _measure(self) -> str:
        return "score" if self.maximized else "error"

    def _target(self) -> float:
        if self.landscape and (threshold := self.landscape.threshold(0.01)) is not None:
            return float(self.shown(threshold))
        if self.optimum is not None:
            return self.optimum
        return float(np.median(np.concatenate(list(self.finals.values()))))

    def _findings(self) -> list[str]:
        medians = [f"{one} {format_number(self.shown(self._medians[one]))}" for one in self.ranking]
        ending = f"Median {self.label} after {self.extent}: {listing(medians)}."
        if len(self.runs) == 1:
            return [ending]
        wins = []
        for test in self.tests().itertuples():
            if test.verdict == NO_DIFFERENCE:
                continue
            first_wins = test.verdict == f"{test.first} beats {test.second}"
            gap = self._medians[test.second] - self._medians[test.first]
            visible = gap > 0 if first_wins else gap < 0
            wins.append(test.verdict if visible else f"{test.verdict}, though not in the median")
        if not wins:
            return [
                too_few(self._seeds) or f"{NO_DIFFERENCE.capitalize()} between the strategies.",
                ending,
            ]
        others = [f"Otherwise there is {NO_DIFFERENCE}."] if len(wins) < len(self._pairs()) else []
        return [f"At the 5% level, {'; '.join(wins)}.", *others, ending]

    def _pairs(self) -> list[tuple[str, str]]:
        return list(itertools.combinations(self.runs, 2))

    def _keys(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"strategy": list(self.runs)})

    def _heading(self) -> str:
        heading = f"Best {self.label} within {self.extent}, on {self.repeats}."
        if self.optimum is not None:
            heading += f" The optimum is {format_number(self.optimum)}."
        if not math.isfinite(self.target):  # most runs had no trial that succeeded
            return heading
        heading += f" The target is {format_number(self.target)} or better"
        if self.landscape:
            share = self.landscape.share(self.shown(self.target))
            heading += f", which {format_number(100 * share)}% of all settings reach"
        return f"{heading}."

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, float_format=format_number)
        return f"{self._heading()}\n{table}\n{self.verdict}"

    def _repr_html_(self) -> str:
        summary = self.summary()
        table = summary.to_html(index=False, float_format=format_number, border=0, max_rows=60)
        return as_written(f"<p>{escape(self._heading())}</p>{table}<b>{escape(self.verdict)}</b>")
