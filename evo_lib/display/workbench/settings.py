"""The controls that change a recipe: its strategy's settings, its length, seed and space."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from evo_lib import checks
from evo_lib.display import style
from evo_lib.display.workbench.controls import Control, choice, number
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.genes.ranges import Range
from evo_lib.strategies.genetic import NAMED

Start = Callable[[Recipe], None]
SIZES = [*range(2, 31), *range(35, 61, 5)]
RATES = [0, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, *(step / 20 for step in range(2, 21))]
LENGTHS = [*range(1, 21), *range(25, 51, 5), *range(60, 101, 10), 150, 200, 300, 500]
LISTED = {**NAMED, "survival": ["comma", "plus"]}
MOST_GENES, MOST_GENERATIONS = 100, 100_000
MOST_BUTTONS = 100  # for a gene whose values have no order
REPEATS = (
    "A child that was tried before: keep it with its known error, or mutate it until it is new"
)


def strategy_controls(recipe: Recipe, start: Start) -> Iterator[Control]:
    def set_to(name: str, value: Any) -> None:
        start(recipe.with_settings(**{name: value}))

    for name, value in recipe.adjustable.items():
        label, change = name.replace("_", " ").capitalize(), partial(set_to, name)
        if name == "population_size":
            yield number("sliders", label, value, change, SIZES, "How many trials may breed")
        elif name == "mutation_rate":
            yield number(
                "sliders", label, float(value), change, RATES, "Each gene's chance to mutate"
            )
        elif name == "repeats":
            yield choice("choices", label, ["keep", "refuse"], value, change, "switch", REPEATS)
        elif name in LISTED:
            own = [value] if callable(value) else []
            yield choice("operators", label, [*LISTED[name], *own], value, change)
        elif isinstance(value, bool):
            yield choice("operators", label, [False, True], value, change)
        elif isinstance(value, int | float) and name != "lag":  # which matters only with workers
            yield number("operators", label, value, change)

    def set_length(generations: int) -> None:
        checks.whole("Generations", generations, 1, MOST_GENERATIONS)
        start(replace(recipe, generations=generations))

    def set_seed(seed: int) -> None:
        start(replace(recipe, seed=seed))

    yield number("sliders", "Generations", recipe.generations, set_length, LENGTHS)
    yield number("sliders", "Seed", recipe.seed, set_seed, range(100), "One seed, one search")


def narrowing_controls(recipe: Recipe, start: Start) -> Iterator[Control]:
    """A button for each value of a short gene, and boxes for the ends of a long one."""

    def narrow(name: str, part: Any) -> None:
        whole, narrowed = recipe.problem.space[name], {**recipe.narrowed, name: part}
        if part == whole or (isinstance(part, list) and len(part) == len(whole)):
            del narrowed[name]
        start(replace(recipe, narrowed=narrowed))

    def toggle(name: str, kept: set[int], position: int) -> None:
        narrow(name, [recipe.problem.space[name][at] for at in sorted(kept ^ {position})])

    def limit(name: str, low: float, high: float) -> None:
        whole = recipe.problem.space[name]
        if isinstance(whole, Range):
            narrow(name, replace(whole, low=low, high=high))
        else:
            narrow(name, [one for one in whole if low <= one <= high])

    for name in recipe.space.names[:MOST_GENES]:
        whole = recipe.problem.space[name]
        if ends := recipe.ends(name):
            low, high = ends
            yield number("narrowing", f"{name} from", low, partial(limit, name, high=high))
            yield number("narrowing", f"{name} to", high, partial(limit, name, low))
        elif not whole.fine and len(whole) > 1:  # a distribution has no ends to move
            kept = {whole.position(one) for one in recipe.space[name]}
            labels = tuple(map(style.short, whole[:MOST_BUTTONS]))
            change = partial(toggle, name, kept)
            yield Control("narrowing", name, "switch", change, sorted(kept), labels)
