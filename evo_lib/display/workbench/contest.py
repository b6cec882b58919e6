"""Many seeds: the recipe against random search, and a map of population size by mutation rate."""

from contextlib import nullcontext
from copy import copy
from dataclasses import dataclass, replace
from html import escape
from itertools import product
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evo_lib.display import heat_maps, plots, style
from evo_lib.display.workbench import charts
from evo_lib.display.workbench.controller import Controller
from evo_lib.display.workbench.jobs import Jobs
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.experiments.results import Comparison
from evo_lib.running.search import Search
from evo_lib.stopping import checkpoint
from evo_lib.strategies.genetic import RandomSearch
from evo_lib.text import counted, format_number

SIZES, RATES = (5, 10, 20, 40), (0.0, 0.03, 0.15, 0.5, 1.0)
MAP_SEEDS = 15  # at most


@dataclass
class Contest:
    recipe: Recipe
    seeds: int
    budget: int
    controller: Controller

    def start(self) -> None:
        self._memory = self.controller.memory
        self._searches: dict[str, list[Search]] = {}
        self._errors: dict[tuple[int, float], list[float]] = {}  # for each cell of the map
        if {"population_size", "mutation_rate"} <= self.recipe.adjustable.keys():
            self._errors = {cell: [] for cell in product(SIZES, RATES)}
        self.jobs = Jobs("contest", self.controller.fail)
        self.jobs.start(self._run)

    def _run(self) -> None:
        """One seed of the map comes first, so that it shows soon."""
        self._memory.check()
        self._fill_map(seed=0)
        rivals = self.recipe, replace(self.recipe, strategy=RandomSearch())
        for seed in range(self.seeds):
            pair = {type(one.strategy).__name__: self._search(one, seed) for one in rivals}
            # A new dict, so that no frame sees one rival a seed ahead of the other.
            self._searches = {name: [*self._searches.get(name, []), pair[name]] for name in pair}
        for seed in range(1, min(self.seeds, MAP_SEEDS)):
            self._fill_map(seed)
        self.controller.show()

    def _fill_map(self, seed: int) -> None:
        for (size, rate), errors in self._errors.items():
            recipe = self.recipe.with_settings(population_size=size, mutation_rate=rate)
            errors.append(self._search(recipe, seed).lowest_error)

    def _search(self, recipe: Recipe, seed: int) -> Search:
        recording = recipe.problem.recording
        recipe = replace(recipe, problem=recording or recipe.problem, seed=seed)

        def run() -> Search:
            search = recipe.search()
            with nullcontext() if recording else self._memory.lent_to(search):
                search.run(self.budget, progress=False, callback=self._after_trial)
            return copy(search)  # the original goes, and its trials' folders with it

        key = repr(recipe.narrowed), *recipe.phrases.values(), self.budget
        return self._memory.searches.recall(key, run)

    def _after_trial(self, _: object) -> None:
        if self.controller.audience.has_left():
            self.jobs.cancel()
        checkpoint()
        self.controller.show_if_due()

    def parts(self) -> dict[str, Any]:
        comparison = Comparison.of(self._searches, self.budget) if self._searches else None
        done = len(comparison.seeds) if comparison else 0
        verdict = f"{done} of {self.seeds} seeds so far. The verdict comes after the last."
        if comparison and done == self.seeds:
            verdict = escape(comparison.verdict)
        slider_map = self._slider_map() if self._errors else None
        return {"verdict": verdict, "chart": charts.race(comparison), "map": slider_map}

    def _medians(self) -> np.ndarray:
        """For each cell; NaN until its first seed has finished."""
        return np.array([np.median(errors or np.nan) for errors in self._errors.values()])

    def _slider_map(self) -> dict[str, Any]:
        """For gallery.js. Merit goes by rank, so that one bad cell does not hide the rest."""
        medians, cells = self._medians(), []
        levels = np.unique(medians[~np.isnan(medians)])
        for (size, rate), median in zip(self._errors, medians, strict=True):
            error = format_number(self.controller.search.traits.shown(median))
            merit = (levels > median).sum() / max(len(levels) - 1, 1)
            cells.append({"size": size, "rate": rate, "error": error, "merit": merit})
        position = [
            np.interp(self.recipe.adjustable["mutation_rate"], RATES, range(len(RATES))),
            np.interp(self.recipe.adjustable["population_size"], SIZES, range(len(SIZES))),
        ]
        seeds = min(map(len, self._errors.values()))
        title = f"Median of {counted(seeds, 'seed')}" if seeds else "The first seed"
        title += f", after {self.budget} trials"
        return {"title": title, "sizes": SIZES, "rates": RATES, "cells": cells, "at": position}

    def draw(self, figure: Figure) -> None:
        """The same view by matplotlib."""
        if not self._searches:
            raise ValueError("No seed has finished yet.")
        comparison = Comparison.of(self._searches, self.budget)
        plots.comparison(comparison, ax=figure.add_subplot(2 if self._errors else 1, 1, 1))
        if self._errors:
            shown = self._slider_map()
            ax = style.axes(figure.add_subplot(2, 1, 2), "mutation rate", "population size")
            values = comparison.shown(self._medians()).reshape(len(SIZES), len(RATES))
            heat_maps.table(ax, values, RATES, SIZES, comparison.label, comparison.maximized)
            across, down = shown["at"]  # the dot goes below a cell's number
            ax.plot(across, down + 0.3, "o", color=style.ORANGE, markeredgecolor="w")
            ax.set_title(f"{shown['title']}. The dot marks the sliders.", size=style.SMALL)
            ax.invert_yaxis()

    def code(self) -> str:
        objective = "evo.people_landscape()" if self.recipe.problem.recording else "objective"
        size = f"seeds={self.seeds}, budget={self.budget}"
        return (
            "strategies = [strategy, evo.RandomSearch()]\n"
            f"result = evo.compare(space, {objective}, strategies, {size})\n"
            "evo.plots.comparison(result)"
        )
