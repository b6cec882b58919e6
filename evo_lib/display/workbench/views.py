"""The five views. They follow one scrubber, and only the visible one is worked out."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from html import escape
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from evo_lib.display import plots, style
from evo_lib.display.microscope import describe_generation
from evo_lib.display.plots.networks import Plane
from evo_lib.display.workbench import card, charts
from evo_lib.display.workbench.contest import Contest
from evo_lib.display.workbench.controller import FRAME, Controller, Follower
from evo_lib.display.workbench.controls import Control, button, choice
from evo_lib.display.workbench.gallery import as_address, gallery
from evo_lib.display.workbench.jobs import Jobs, rest_until
from evo_lib.display.workbench.source import call, sources
from evo_lib.running.history import History
from evo_lib.strategies.pareto import default_goals


class View(Enum):
    POPULATION = "Population"
    CURVE = "Curve"
    MICROSCOPE = "Microscope"
    PLOTS = "Plots"
    SEEDS = "Many seeds"


PLOTS = {
    "Landscape": "landscape_slice",
    "Genes": "population",
    "Diversity": "diversity",
    "Family tree": "family_tree",
    "Importance": "importance",
}
# Plots that only one strategy has, by its name.
OWN_PLOTS = {
    "Guided": {"Belief": "belief"},
    "NSGA2": {"Two goals": "pareto"},
    "PopulationBased": {"Schedule": "schedule"},
}


@dataclass
class Views:
    controller: Controller
    view: View = View.POPULATION
    scrubbed: int | None = None  # None follows the search
    chosen: int | None = None  # a trial's number
    plot: str = ""
    axes: dict[str, str] = field(default_factory=dict)  # the column or gene for "x" and for "y"
    seeds: int = 30
    budget: int = 100
    width: int = 880  # of the panel, in pixels
    ink: str = "#212121"
    contest: Contest | None = None

    def __post_init__(self) -> None:
        self._contesting = Jobs("contest", self.controller.fail)
        self._playing = Jobs("scrubber", self.controller.fail)
        self._is_playing, self._search = False, None

    def catch_up(self) -> None:
        """Turn to the controller's search if that is new, and run a contest while it is in view."""
        controller = self.controller
        if controller.search is not self._search and not isinstance(controller, Follower):
            self._search, self.chosen = controller.search, None
            self.scrub(None)
            self.drop_contest()
        if self.view is not View.SEEDS:
            self.drop_contest()
        elif self.contest is None and controller.search is not None:
            self.contest = Contest(controller.recipe, controller.memory, self.seeds, self.budget)
            self._contesting.start(partial(self._run_contest, self.contest))

    def drop_contest(self) -> None:
        self._contesting.cancel()
        self.contest = None

    def stop(self) -> None:
        self._contesting.cancel()
        self.scrub(self.scrubbed)

    @property
    def busy(self) -> bool:
        return self._contesting.busy or self._playing.busy

    def _run_contest(self, contest: Contest) -> None:
        due = time.monotonic() + 2 * FRAME
        for _ in contest.run():
            if self.controller.audience.has_left():
                break
            if time.monotonic() > due:
                self.controller.settle()
                due = time.monotonic() + 4 * FRAME
        self.controller.settle()

    def scrub(self, generation: int | None) -> None:
        self._playing.cancel()
        self._is_playing = False
        self.scrubbed = None if generation is None or generation >= self._last else generation

    def _play(self) -> None:
        def advance() -> None:
            while self.scrubbed is not None:
                rest_until(time.monotonic() + (7 if self.view is View.MICROSCOPE else 3) * FRAME)
                with self.controller.lock:
                    rest_until(0)
                    self._is_playing = self.generation + 1 < self._last
                    self.scrubbed = self.generation + 1 if self._is_playing else None
                    self.controller.settle()

        self.scrubbed, self._is_playing = self.scrubbed or 0, True
        self._playing.start(advance)

    @property
    def _last(self) -> int:
        search = self.controller.search
        return 0 if search is None else max(len(search.populations) - 1, 0)

    @property
    def generation(self) -> int:
        return self._last if self.scrubbed is None else min(self.scrubbed, self._last)

    def controls(self) -> Iterator[Control]:
        def setter(name: str) -> Any:
            return partial(setattr, self, name)

        def resize(name: str, value: int) -> None:
            setattr(self, name, value)
            self.drop_contest()

        def choose(number: int) -> None:
            self.chosen = None if number == self.chosen else number

        views = {view.value: view for view in View}
        if isinstance(self.controller, Follower):
            del views[View.SEEDS.value]
        yield choice("views", "View", views, self.view, setter("view"), "switch")
        yield Control("", "member", "", choose)
        if self.view is View.SEEDS:
            yield choice("scrubber", "Seeds", [10, 30, 100], self.seeds, partial(resize, "seeds"))
            budgets = [30, 60, 100, 300, 1000]
            yield choice("scrubber", "Trials", budgets, self.budget, partial(resize, "budget"))
            return
        if self._is_playing:
            yield button("scrubber", "Hold", lambda: self.scrub(self.scrubbed))
        else:
            yield button("scrubber", "Play", self._play, tip="Show one generation after another")
        yield Control(
            "scrubber", "Generation", "scrubber", self.scrub, [self.generation, self._last]
        )
        if self.view is View.PLOTS:
            yield choice(
                "options", "Plot", self._plots(), self._function(), setter("plot"), "switch"
            )
        if self.view is View.CURVE and any(
            self.controller.memory.earlier.beside(self.controller.recipe)
        ):
            yield button("options", "Clear earlier curves", self.controller.memory.earlier.clear)
        names, axes = self._axes()
        for side, label in {"x": "Across", "y": "Up"}.items() if len(names) > 2 else ():
            yield choice("options", label, names, axes[side], partial(self._turn, axes, side))

    def _turn(self, axes: dict[str, str], side: str, name: str) -> None:
        """Choosing what the other side shows swaps the two."""
        self.axes = {key: axes[side] if old == name else old for key, old in axes.items()}
        self.axes[side] = name

    def _axes(self) -> tuple[list[str], dict[str, str]]:
        """The columns or genes that the view's two sides may show, and those that they do."""
        recipe = self.controller.recipe
        if self.view is View.POPULATION and recipe.problem.data:
            names, plane = recipe.problem.data.features, self._plane()
            usual = {"x": plane.x, "y": plane.y}
        elif self.view is View.PLOTS and self._function() == "landscape_slice":
            names = list(recipe.space.names)
            longest = sorted(names, key=lambda name: len(recipe.space[name]))
            usual = dict(zip("xy", longest[-2:], strict=False))
        else:
            return [], {}
        return names, self.axes if self.axes and set(self.axes.values()) <= set(names) else usual

    def _plane(self, **axes: str) -> Plane:
        make = partial(Plane, self.controller.recipe.problem.data, **axes)
        return self.controller.memory.drawn.recall(("plane", *axes.values()), make)

    def _plots(self) -> dict[str, str]:
        search = self.controller.search
        name = getattr(search.strategy, "name", type(search.strategy).__name__)  # from a journal
        if name == "NSGA2" and len(default_goals(search.history)) < 2:
            return PLOTS
        return OWN_PLOTS.get(name, {}) | PLOTS

    def _function(self) -> str:
        offered = list(self._plots().values())
        return self.plot if self.plot in offered else offered[0]

    def parts(self, search: History) -> dict[str, Any]:
        """What the stage shows."""
        controller = self.controller
        generation = min(self.generation, max(len(search.populations) - 1, 0))
        course = partial(
            charts.course, search, controller.recipe, controller.memory.earlier, generation
        )
        if self.view is View.CURVE:
            return {"chart": course(full=True), "card": card.winner(controller, search)}
        if self.view is View.MICROSCOPE:
            return {"page": describe_generation(search, generation)}
        if self.view is View.PLOTS:
            return {"page": f'<img alt="{self._function()}" src="{self._picture(search)}">'}
        if self.contest:
            return self._contest_parts(self.contest, search)
        plane = self._plane(**self._axes()[1]) if controller.recipe.problem.data else None
        parts: dict[str, Any] = {"overview": course(full=False)}
        parts["gallery"] = gallery(search, generation, controller.memory, plane, self.chosen)
        trial = next((trial for trial in search.history if trial.number == self.chosen), None)
        if trial is None:
            return parts | {"card": card.winner(controller, search)}
        curves = pd.DataFrame({"error": trial.curve}, range(1, len(trial.curve) + 1))
        if plane and not trial.failed and not search.strategy.continues:
            train = partial(controller.recipe.problem.objective.learning_curves, trial.params)
            curves = controller.memory.about(trial, "learning", train)
        if not curves.empty:
            parts["learning"] = charts.learning(f"How trial {trial.number} learnt", curves)
        return parts | {"card": card.member(search, trial, "Chosen")}

    def _contest_parts(self, contest: Contest, search: History) -> dict[str, Any]:
        parts: dict[str, Any] = {"map": contest.slider_map(search.traits.shown)}
        comparison = contest.comparison()
        if comparison is None:
            return parts | {"verdict": "No seed has finished yet.", "chart": charts.NO_RACE}
        verdict = f"{len(comparison.seeds)} of {contest.seeds} seeds so far. The verdict follows."
        if len(comparison.seeds) == contest.seeds:
            verdict = escape(comparison.verdict)
        return parts | {"verdict": verdict, "chart": charts.race(comparison)}

    def _picture(self, search: History) -> str:
        size = self.width / 100, min(max(self.width / 200, 3.4), 4.2)
        figure = Figure(size, dpi=160, facecolor="none", layout="constrained")
        style.set_ink(ax := figure.add_subplot(), self.ink)
        self.draw(search, ax)
        (canvas := FigureCanvasAgg(figure)).draw()
        return as_address(Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()))

    def draw(self, search: History, ax: Axes) -> None:
        """The present view by matplotlib."""
        if self.view is View.CURVE:
            charts.course_for_print(
                search, self.controller.recipe, self.controller.memory.earlier, ax
            )
        elif self.view is View.SEEDS:
            if not (comparison := self.contest and self.contest.comparison()):
                raise ValueError("No seed has finished yet.")
            plots.comparison(comparison, ax=ax)
        else:
            function, options = self._call()
            if function == "landscape_slice" and self.controller.recipe.problem.recording:
                options["landscape"] = self.controller.recipe.problem.recording.objective
            getattr(plots, function)(search.until(self.generation), **options, ax=ax)

    def code(self) -> list[str]:
        """The Python that draws the present view of `search`."""
        search = "search" if self.scrubbed is None else f"search.until({self.generation})"
        if self.contest:
            return self.contest.code()
        if self.view is View.CURVE:
            x = charts.axis_for(self.controller.recipe, self.controller.memory.earlier)
            return [f"evo.plots.convergence(search, x={x!r})"]
        if self.view is View.MICROSCOPE:
            return [f"evo.describe_generation(search, {self.generation})"]
        function, options = self._call()
        arguments = sources(options)
        if function == "landscape_slice" and self.controller.recipe.problem.recording:
            arguments["landscape"] = "evo.people_landscape()"
        return [call(f"evo.plots.{function}", search, **arguments)]

    def _call(self) -> tuple[str, dict[str, Any]]:
        axes = dict(self._axes()[1])
        if self.view is View.PLOTS:
            return self._function(), axes
        return "networks" if axes else "population", axes
