"""Everything that decides a search. A recipe builds that search, and prints it as Python."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from evo_lib.display import style
from evo_lib.display.workbench.problems import Problem
from evo_lib.display.workbench.source import call, can_rebuild, construction, source
from evo_lib.evolution.space import Space
from evo_lib.evolution.strategy import Strategy
from evo_lib.genes.ranges import Range
from evo_lib.running.search import Search
from evo_lib.strategies.genetic import Generational, HillClimb

MOST_LISTED = 12  # values of an ordered gene; more are given by their two ends


@dataclass(frozen=True, eq=False)
class Recipe:
    problem: Problem
    strategy: Strategy
    generations: int
    seed: int
    narrowed: Mapping[str, Any] = field(default_factory=dict)  # as `Space.narrow` takes it

    @cached_property
    def space(self) -> Space:
        return self.problem.space.narrow(**self.narrowed) if self.narrowed else self.problem.space

    def search(self) -> Search:
        # The workbench's memory checks the objective once, instead of at every generation.
        objective = self.problem.objective
        return Search(self.space, objective, self.strategy, self.seed, check_objective=False)

    def code(self) -> str:
        """The lines that make `space`, `objective`, `strategy` and `search`."""
        lines = [self.problem.code]
        if self.narrowed:
            parts = {name: self._in_python(name, part) for name, part in self.narrowed.items()}
            lines.append(f"space = {call('space.narrow', **parts)}")
        if self.adjustable:
            lines.append(f"strategy = {construction(self.strategy, ('population_size',))}")
        else:
            lines.append(f"strategy = {source(self.strategy)}")
        lines.append(f"search = evo.Search(space, objective, strategy, seed={self.seed})")
        return "\n".join(lines)

    @cached_property
    def adjustable(self) -> dict[str, Any]:
        """The strategy's settings that have an effect, with the rate that None stands for."""
        if not can_rebuild(self.strategy):
            return {}
        names = [field.name for field in dataclasses.fields(self.strategy) if field.init]
        settings = {name: getattr(self.strategy, name) for name in names}
        if type(self.strategy) is HillClimb:
            settings = {name: settings[name] for name in ("mutation_rate", "mutation", "repeats")}
        if settings.get("survival") == "plus":
            settings.pop("elites", None)
        if settings.get("mutation_rate", 0) is None:
            settings["mutation_rate"] = 1 / len(self.space.names)
        elif callable(settings.get("mutation_rate")):
            del settings["mutation_rate"]
        return settings

    def with_settings(self, **settings: Any) -> "Recipe":
        if "population_size" in settings and isinstance(self.strategy, Generational):
            settings["elites"] = min(self.strategy.elites, settings["population_size"] - 1)
        return replace(self, strategy=replace(self.strategy, **settings))

    @cached_property
    def phrases(self) -> dict[str, str]:
        """A phrase for each thing that tells this search from another of the same problem."""
        phrases = {"strategy": type(self.strategy).__name__}
        for name, value in {**self.adjustable, "seed": self.seed}.items():
            value = f"{value:.6g}" if isinstance(value, float) else style.short(value, 80)
            phrases[name] = f"{name.replace('_', ' ')} {value}"
        for name, part in self.narrowed.items():
            phrases[f"gene {name}"] = f"{style.short(name)} {self._in_words(name, part)}"
        return phrases

    def ends(self, name: str) -> tuple[float, float] | None:
        """A Range or a long list of numbers is narrowed by its two ends."""
        whole, part = self.problem.space[name], self.space[name]
        if isinstance(part, Range):
            return part.low, part.high
        is_long_list = whole.ordered and not whole.fine and len(whole) > MOST_LISTED
        return (part[0], part[-1]) if is_long_list else None

    def _in_python(self, name: str, part: Any) -> str:
        if isinstance(part, list) and (ends := self.ends(name)):
            return f"[value for value in space[{name!r}] if {ends[0]!r} <= value <= {ends[1]!r}]"
        return source(part)

    def _in_words(self, name: str, part: Any) -> str:
        if ends := self.ends(name):
            return f"{ends[0]:g} to {ends[1]:g}"
        return " or ".join(map(style.short, part))
