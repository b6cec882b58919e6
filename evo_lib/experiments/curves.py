"""The convergence curves of several strategies, as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.experiments.runs import Runs
from evo_lib.experiments.significance import are_paired, quartiles
from evo_lib.rounding import reaches, settled
from evo_lib.running.objective import Traits


@dataclass(repr=False, eq=False)
class Curves:
    """Each strategy's runs, up to one budget. `Comparison` adds the tables and the verdict."""

    runs: Runs
    budget: float
    x: str  # the budget's unit
    label: str
    maximized: bool

    @property
    def traits(self) -> Traits:
        return Traits(self.label, self.maximized)

    def shown(self, errors: Any) -> Any:
        """Errors as scores, if the objective is maximised. It also turns scores into errors."""
        return self.traits.shown(errors)

    @property
    def seeds(self) -> tuple[int, ...]:
        """The seeds, if every strategy ran on the same ones."""
        seeds = list(self._seeds.values())
        return tuple(seeds[0]) if are_paired(*seeds) else ()

    def errors(self, name: str, x: str, amounts: Any) -> np.ndarray:
        """A row for each run, with its lowest error after each amount of trials, epochs or time."""
        return np.array([run.best_after(x, amounts) for run in self.runs[name]])

    @cached_property
    def final_errors(self) -> dict[str, np.ndarray]:
        return {name: self.errors(name, self.x, self.budget) for name in self.runs}

    @property
    def finals(self) -> dict[str, np.ndarray]:
        """The best of each run, within the budget."""
        return {name: self.shown(errors) for name, errors in self.final_errors.items()}

    @property
    def curves(self) -> dict[str, np.ndarray]:
        """`curves[name][run, trial]` is the best so far, and infinite until a trial succeeds."""
        return {name: self.shown(errors) for name, errors in self._errors_by_trial.items()}

    @cached_property
    def ranking(self) -> list[str]:
        """The strategies, with the best median first; among equals, the best mean."""
        finals = self.final_errors
        return sorted(finals, key=lambda name: (self._median(name), finals[name].mean()))

    def band(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lower quartile, median and upper quartile over the runs, after each trial."""
        low, median, high = quartiles(self.curves[checks.choice("name", name, self.runs)])
        return low, median, high

    def reached(self, errors: np.ndarray, target: float) -> np.ndarray:
        return reaches(errors, self.shown(target)) & np.isfinite(errors)

    @cached_property
    def _errors_by_trial(self) -> dict[str, np.ndarray]:
        runs = {
            name: [run.until(self.x, self.budget) for run in own] for name, own in self.runs.items()
        }
        longest = max(run.length("trial") for own in runs.values() for run in own)
        trials = np.arange(self.budget if self.x == "trial" else max(longest, 1)) + 1
        return {
            name: np.array([run.best_after("trial", trials) for run in own])
            for name, own in runs.items()
        }

    def _median(self, name: str) -> float:
        return settled(np.median(self.final_errors[name]))

    @cached_property
    def _seeds(self) -> dict[str, list[Any]]:
        return {name: [run.seed for run in own] for name, own in self.runs.items()}
