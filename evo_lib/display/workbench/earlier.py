"""Earlier searches of the same problem, which stay behind the present curve."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from evo_lib.display import style
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.running.history import History

Look = tuple[tuple[int, ...], str]  # the lengths of dashes and gaps, and a colour
LOOKS = list(product([(), (5, 2), (1, 2)], [style.GREEN, style.PINK, style.RED, style.SKY]))


class Kept(NamedTuple):
    phrases: dict[str, str]
    search: History
    look: Look


class Earlier(list[Kept]):
    def keep(self, recipe: Recipe, search: History) -> None:
        """Of two searches with the same settings, the longer stays. The oldest makes room."""
        for at, kept in enumerate(self):
            if kept.phrases == recipe.phrases:
                if len(search.populations) > len(kept.search.populations):
                    self[at] = kept._replace(search=search)
                return
        if len(search.populations) > 1:
            if len(self) == len(LOOKS):
                del self[0]
            taken = {kept.look for kept in self}
            self.append(Kept(recipe.phrases, search, next(x for x in LOOKS if x not in taken)))

    def beside(self, recipe: Recipe) -> Iterator[tuple[str, Kept]]:
        """The searches with other settings than the recipe's, each with a label."""
        for kept in self:
            if kept.phrases != recipe.phrases:
                yield self.label(kept.phrases, recipe), kept

    def label(self, phrases: dict[str, str], recipe: Recipe) -> str:
        """Those of the phrases in which some searches differ. A strategy's name says enough."""
        every = [recipe.phrases, *(kept.phrases for kept in self)]
        alike = [one for one in every if one["strategy"] == phrases["strategy"]]
        telling = [
            phrase
            for key, phrase in phrases.items()
            if any(one.get(key) != phrase for one in (every if key == "strategy" else alike))
        ]
        return ", ".join(telling) or "whole space"
