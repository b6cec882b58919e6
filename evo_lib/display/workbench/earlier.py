"""Earlier searches of the same problem, whose curves stay behind the present one."""

from itertools import product
from typing import Any, NamedTuple

from evo_lib.display import style
from evo_lib.display.plots.course import best_so_far
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.running.history import History

LOOKS = list(product([(), (5, 2), (1, 2)], [style.GREEN, style.PINK, style.RED, style.SKY]))


class Kept(NamedTuple):
    recipe: Recipe
    curves: dict[str, Any]  # by "generation" and by "trial"
    generations: int
    look: tuple[tuple[int, ...], str]  # the lengths of dashes and gaps, and a colour


class Earlier(list[Kept]):
    def keep(self, recipe: Recipe, search: History) -> None:
        """Of two searches with the same settings, the longer stays. The oldest makes room."""
        same = next((kept for kept in self if kept.recipe.phrases == recipe.phrases), None)
        if search.generation <= (same.generations if same else 1):
            return
        self[:] = self.beside(recipe)[1 - len(LOOKS) :]
        free = [look for look in LOOKS if look not in {kept.look for kept in self}]
        search = search.until(search.generation - 1)
        curves = {x: best_so_far(search, x) for x in ("generation", "trial")}
        self.append(Kept(recipe, curves, search.generation, same.look if same else free[0]))

    def beside(self, recipe: Recipe) -> list[Kept]:
        """The searches with other settings than the recipe's."""
        return [kept for kept in self if kept.recipe.phrases != recipe.phrases]

    def axis(self, recipe: Recipe) -> str:
        """Generations of one child and of twenty cannot fairly share an axis."""
        sizes = {kept.recipe.strategy.brood_size for kept in self}
        return "trial" if sizes - {recipe.strategy.brood_size} else "generation"

    def label(self, recipe: Recipe, present: Recipe) -> str:
        """The settings in which some searches differ. A strategy's name says the rest."""
        every = [present.phrases, *(kept.recipe.phrases for kept in self)]
        alike = [one for one in every if one["strategy"] == recipe.phrases["strategy"]]
        telling = []
        for key, phrase in recipe.phrases.items():
            others = every if key == "strategy" else alike
            if any(other.get(key) != phrase for other in others):
                telling.append(phrase)
        return ", ".join(telling) or "whole space"
