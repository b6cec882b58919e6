"""Which of the five views is open, at which generation, and with which options."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from typing import Any

from evo_lib.display import plots
from evo_lib.display.plots.networks import Plane
from evo_lib.display.plots.terrain import two_genes
from evo_lib.display.record import last_finished
from evo_lib.display.workbench.contest import Contest
from evo_lib.display.workbench.controller import Controller
from evo_lib.display.workbench.controls import Control, button, choice
from evo_lib.display.workbench.follower import Follower
from evo_lib.strategies.pareto import default_goals


class View(Enum):
    POPULATION = "Population"
    CURVE = "Curve"
    MICROSCOPE = "Microscope"
    PLOTS = "Plots"
    SEEDS = "Many seeds"


Plot = Callable[..., Any]
PLOTS: dict[str, Plot] = {
    "Landscape": plots.landscape_slice,
    "Genes": plots.population,
    "Diversity": plots.diversity,
    "Family tree": plots.family_tree,
    "Importance": plots.importance,
}
OWN_PLOTS: dict[str, dict[str, Plot]] = {
    "Guided": {"Belief": plots.belief},
    "NSGA2": {"Two goals": plots.pareto},
    "PopulationBased": {"Schedule": plots.schedule},
}


@dataclass
class Views:
    controller: Controller
    view: View = View.POPULATION
    scrubbed: int | None = None  # None follows the search
    chosen: int | None = None  # a trial's number
    wanted_plot: Plot | None = None
    wanted_axes: dict[str, str] = field(default_factory=dict)  # a column or gene for "x" and "y"
    seeds: int = 30
    budget: int = 100
    width: int = 880  # of the panel, in pixels
    ink: Any = "black"  # the colour of its text
    contest: Contest | None = None

    def catch_up(self) -> None:
        """Run a contest for the present recipe, but only while its view is open."""
        controller, wanted = self.controller, None
        if self.view is View.SEEDS and controller.search is not None:
            wanted = Contest(controller.recipe, self.seeds, self.budget, controller)
        if wanted != self.contest:
            self.stop()
            self.contest = wanted
            if wanted:
                wanted.start()

    def stop(self) -> None:
        if self.contest:
            self.contest.jobs.cancel()

    @property
    def last(self) -> int:
        return last_finished(self.controller.search)

    @property
    def generation(self) -> int:
        return self.last if self.scrubbed is None else min(self.scrubbed, self.last)

    def controls(self) -> Iterator[Control]:
        def setter(name: str) -> Any:
            return partial(setattr, self, name)

        views, earlier = {view.value: view for view in View}, self.controller.memory.earlier
        if isinstance(self.controller, Follower):
            del views[View.SEEDS.value]
        yield choice("views", "View", views, self.view, setter("view"), "switch")
        yield Control("", "member", "", self._choose)
        if self.view is View.SEEDS:
            yield choice("scrubber", "Seeds", [10, 30, 100], self.seeds, setter("seeds"))
            yield choice("scrubber", "Trials", [30, 60, 100, 300], self.budget, setter("budget"))
            return
        yield Control(
            "scrubber", "Generation", "scrubber", self._scrub, [self.generation, self.last]
        )
        if self.view is View.PLOTS:
            yield choice(
                "options", "Plot", self._plots(), self.plot, setter("wanted_plot"), "switch"
            )
        if self.view is View.CURVE and earlier:
            yield button("options", "Clear earlier curves", earlier.clear)
        if len(names := self._axis_names()) > 2:
            for side, label in ("x", "Across"), ("y", "Up"):
                yield choice("options", label, names, self.axes[side], partial(self._turn, side))

    def _scrub(self, generation: int) -> None:
        self.scrubbed = generation if generation < self.last else None

    def _choose(self, number: int) -> None:
        self.chosen = None if number == self.chosen else number

    def _plots(self) -> dict[str, Plot]:
        search = self.controller.search
        name = getattr(search.strategy, "name", type(search.strategy).__name__)  # from a journal
        if name == "NSGA2" and len(default_goals(search.history)) < 2:
            return PLOTS
        return OWN_PLOTS.get(name, {}) | PLOTS

    @property
    def plot(self) -> Plot:
        """The function of `evo.plots` that shows the population, or the plot that was chosen."""
        if self.view is View.POPULATION:
            return plots.networks if self.controller.recipe.problem.data else plots.population
        offered = list(self._plots().values())
        return next((plot for plot in offered if plot is self.wanted_plot), offered[0])

    def _axis_names(self) -> list[str]:
        """The columns or genes that the two sides of a map may show."""
        recipe = self.controller.recipe
        if self.plot is plots.networks:
            return recipe.problem.data.features
        if self.view is View.PLOTS and self.plot is plots.landscape_slice:
            return list(recipe.space.names)
        return []

    def _usable_axes(self) -> dict[str, str]:
        """The wanted ones may have been chosen for another map."""
        usable = set(self.wanted_axes.values()) <= set(self._axis_names())
        return self.wanted_axes if usable else {}

    @property
    def plane(self) -> Plane | None:
        if self.plot is not plots.networks:
            return None
        axes = self._usable_axes()
        make = partial(Plane, self.controller.recipe.problem.data, **axes)
        return self.controller.memory.drawn.recall(("plane", *axes.values()), make)

    @property
    def axes(self) -> dict[str, str]:
        if plane := self.plane:
            return {"x": plane.x, "y": plane.y}
        if not self._axis_names():
            return {}
        genes = two_genes(self.controller.recipe.space, **self._usable_axes())
        return dict(zip("xy", genes, strict=False))

    def _turn(self, side: str, name: str) -> None:
        """Choosing what the other side shows swaps the two."""
        axes = {key: self.axes[side] if old == name else old for key, old in self.axes.items()}
        self.wanted_axes = axes | {side: name}
