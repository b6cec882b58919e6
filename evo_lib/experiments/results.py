"""Many runs of several strategies: their tables, their tests and a verdict in plain words."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd

from evo_lib import checks
from evo_lib.experiments.curves import Curves
from evo_lib.experiments.landscape import Landscape, ground_truth
from evo_lib.experiments.latex import to_latex
from evo_lib.experiments.runs import UNITS, as_runs, at_one_budget, opened
from evo_lib.experiments.significance import LEVEL, Duel, duel, holm, quartiles, too_few
from evo_lib.running.history import History
from evo_lib.text import as_written, counted, format_number, listing

NO_DIFFERENCE = "no detectable difference"
TOP_SHARE = 0.01  # of a landscape's settings, which reach the default target


@dataclass(repr=False, eq=False)
class Comparison(Curves):
    """Runs of several strategies, from `evo.compare` or `Comparison.of`.

    Read `verdict`, `summary()`, `tests()` or `to_frame()`. `searches[name]` holds the runs as they
    were given. For an objective from `evo.maximize`, every number that it shows is a score.
    """

    searches: dict[str, list[Any]]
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
        reduced = as_runs(searches, checks.flag("maximize", maximize))
        reduced, budget, notes = at_one_budget(reduced, budget, x)
        maximized = next(iter(reduced.values()))[0].maximized
        ours = [one for name in searches for one in searches[name] if isinstance(one, History)]
        labels = list(dict.fromkeys(search.traits.label for search in ours))
        if len(labels) > 1:
            notes.append(f"The searches do not measure the same thing: {listing(labels)}.")
        label = label or next(iter(labels), "score" if maximized else "error")
        result = cls(reduced, budget, x, str(label), maximized, searches, notes=notes)
        result.landscape, known = ground_truth(ours)
        if optimum is not None:
            result.optimum = checks.number("optimum", optimum)
        elif known is not None:
            result.optimum = result.shown(known)
        result.target = checks.number("target", target) if target is not None else result._target()
        finals = np.concatenate(list(result.final_errors.values()))
        if failures := np.isinf(finals).sum():
            notes.append(f"In {failures:,} of {len(finals):,} searches no trial succeeded.")
        return result

    def to_frame(self) -> pd.DataFrame:
        """One row for each strategy, run and number of trials, with the best result by then."""
        curves, keys = np.concatenate(list(self.curves.values())), self._keys()
        runs = keys.loc[keys.index.repeat([len(own) for own in self.runs.values()])].copy()
        if not self.seeds:
            runs["run"] = runs.groupby(level=0).cumcount()
        runs["seed"] = np.concatenate(list(self._seeds.values()))
        frame = runs.merge(pd.DataFrame({"trials": np.arange(curves.shape[1]) + 1}), how="cross")
        frame[f"best_{self.traits.result}"] = curves.ravel()
        return frame

    def summary(self, target: float | None = None) -> pd.DataFrame:
        """One row for each strategy: its results, and how often and how soon it hit `target`.

        `trials_to_target` is the median over all runs, so it is infinite if half never got there.
        """
        target = self.target if target is None else checks.number("target", target)
        rows = []
        for name, finals in self.finals.items():
            low, median, high = quartiles(finals)
            row = {f"median_{self.traits.result}": median}
            row |= {"lower_quartile": low, "upper_quartile": high}
            if self.landscape is not None:
                ranks = [self.landscape.rank(error) for error in self.final_errors[name]]
                row["median_rank"] = np.median(ranks)
            reached = self.reached(self._errors_by_trial[name], target)
            needed = np.where(reached[:, -1], reached.argmax(axis=1) + 1, math.inf)
            row |= {"success_rate": reached[:, -1].mean(), "trials_to_target": np.median(needed)}
            rows.append(row)
        return pd.concat([self._keys(), pd.DataFrame(rows)], axis=1)

    def tests(self, level: float = LEVEL) -> pd.DataFrame:
        """A test of the final results, with one row for each pair of strategies.

        Runs on the same seeds are `paired`, and get Wilcoxon's signed-rank test. Others get Mann
        and Whitney's, and each run meets all of the other's. Wins, ties and losses are those of the
        first. `p_corrected` has Holm's correction: if all the strategies are equally good, the
        chance that any row names a winner is at most `level`.
        """
        checks.number("level", level, 0, 1)
        verdicts = self._tests["winner"] + " beats " + self._tests["loser"]
        table = self._tests.drop(columns=["winner", "loser"])
        return table.assign(verdict=verdicts.where(table["p_corrected"] <= level, NO_DIFFERENCE))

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

    def _target(self) -> float:
        if self.landscape and (threshold := self.landscape.threshold(TOP_SHARE)) is not None:
            return float(self.shown(threshold))
        if self.optimum is not None:
            return self.optimum
        return float(np.median(np.concatenate(list(self.finals.values()))))

    @cached_property
    def _tests(self) -> pd.DataFrame:
        duels = [duel(*pair, self._seeds, self.final_errors) for pair in self._pairs()]
        corrected = holm([one.p for one in duels], math.comb(len(self.runs), 2))
        return pd.DataFrame(duels, columns=Duel._fields).assign(p_corrected=corrected)

    def _findings(self) -> list[str]:
        medians = (
            f"{format_number(self.shown(self._median(name)))} for {name}" for name in self.ranking
        )
        ending = f"Median {self.label} after {self.extent}: {listing(medians)}."
        if len(self.runs) == 1:
            return [ending]
        wins = []
        for test in self._tests[self._tests["p_corrected"] <= LEVEL].itertuples():
            win = f"{test.winner} beats {test.loser}"
            visible = self._median(test.winner) < self._median(test.loser)
            wins.append(win if visible else f"{win}, though not in the median")
        if not wins:
            no_winner = f"{NO_DIFFERENCE.capitalize()} between the strategies."
            return [too_few(self._seeds) or no_winner, ending]
        sentences = [f"At the 5% level, {'; '.join(wins)}."]
        if len(wins) < len(self._tests):
            sentences.append(f"Otherwise there is {NO_DIFFERENCE}.")
        return [*sentences, ending]

    def _pairs(self) -> list[tuple[str, str]]:
        return list(itertools.combinations(self.runs, 2))

    def _keys(self) -> pd.DataFrame:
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
