"""Many seeds: the recipe against random search, and a map of population size by mutation rate."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from evo_lib.display.workbench.memory import Memory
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
    memory: Memory
    seeds: int
    budget: int
    searches: dict[str, list[Search]] = field(default_factory=dict)
    errors: dict[tuple[int, float], list[float]] = field(default_factory=dict)  # for each cell

    def __post_init__(self) -> None:
        if {"population_size", "mutation_rate"} <= self.recipe.adjustable.keys():
            self.errors = {cell: [] for cell in product(SIZES, RATES)}

    def run(self) -> Iterator[None]:
        """Pauses after each search. One seed of the map comes first, so that it shows soon."""
        self.memory.check()
        yield from self._map(seed=0)
        rivals = self.recipe, replace(self.recipe, strategy=RandomSearch())
        for seed in range(self.seeds):
            pair = {type(one.strategy).__name__: self._search(one, seed) for one in rivals}
            self.searches = {name: [*self.searches.get(name, []), pair[name]] for name in pair}
            yield
        for seed in range(1, min(self.seeds, MAP_SEEDS)):
            yield from self._map(seed)

    def _map(self, seed: int) -> Iterator[None]:
        for (size, rate), errors in self.errors.items():
            recipe = self.recipe.with_settings(population_size=size, mutation_rate=rate)
            errors.append(self._search(recipe, seed).lowest_error)
            yield

    def _search(self, recipe: Recipe, seed: int) -> Search:
        recipe = replace(recipe, problem=recipe.problem.recording or recipe.problem, seed=seed)

        def run() -> Search:
            search = recipe.search()
            with nullcontext() if self.recipe.problem.recording else self.memory.lent_to(search):
                return search.run(self.budget, progress=False)

        checkpoint()
        return self.memory.searches.recall(
            (recipe.space, *recipe.phrases.values(), self.budget), run
        )

    def comparison(self) -> Comparison | None:
        return Comparison.of(self.searches, budget=self.budget) if self.searches else None

    def slider_map(self, shown: Any) -> dict[str, Any] | None:
        """For gallery.js. Merit goes by rank, so that one bad cell does not hide the rest."""
        if not self.errors:
            return None
        medians = {cell: np.median(errors) for cell, errors in self.errors.items() if errors}
        levels = sorted(set(medians.values()), reverse=True)
        cells = []
        for cell in self.errors:
            cells.append({"size": cell[0], "rate": cell[1], "error": "", "merit": 0})
            if cell in medians:
                cells[-1]["error"] = format_number(shown(medians[cell]))
                cells[-1]["merit"] = levels.index(medians[cell]) / max(len(levels) - 1, 1)
        settings = self.recipe.adjustable
        position = [
            np.interp(settings["mutation_rate"], RATES, range(len(RATES))),
            np.interp(settings["population_size"], SIZES, range(len(SIZES))),
        ]
        seeds = counted(max(min(map(len, self.errors.values())), 1), "seed")
        title = f"Median result of {self.budget} trials, on {seeds}"
        return {
            "title": title,
            "sizes": SIZES,
            "rates": RATES,
            "cells": cells,
            "position": position,
        }

    def code(self) -> list[str]:
        objective = "evo.people_landscape()" if self.recipe.problem.recording else "objective"
        size = f"seeds={self.seeds}, budget={self.budget}"
        return [
            "strategies = [strategy, evo.RandomSearch()]",
            f"result = evo.compare(space, {objective}, strategies, {size})",
            "evo.plots.comparison(result)",
        ]
