"""The tabs. They share one stage, and only the visible one is drawn."""

from functools import partial
from html import escape
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from evo_lib.display import plots, style
from evo_lib.display.microscope import describe_generation
from evo_lib.display.workbench.canvas import Canvas, Plot
from evo_lib.display.workbench.earlier import Earlier
from evo_lib.display.workbench.problems import Problem
from evo_lib.display.workbench.runner import Runner, show
from evo_lib.display.workbench.settings import row
from evo_lib.experiments.results import Comparison
from evo_lib.running.history import History
from evo_lib.strategies.pareto import default_goals

CURVE, MICROSCOPE, SEEDS, PYTHON = "Curve", "Microscope", "Many seeds", "Python"
PLOTS = {
    CURVE: "convergence",
    MICROSCOPE: "",
    "Population": "population",
    "Diversity": "diversity",
    "Family tree": "family_tree",
    "Importance": "importance",
    "Landscape": "landscape_slice",
    "Two goals": "pareto",
    SEEDS: "comparison",
    PYTHON: "",
}
MAPS = "Population", "Landscape"


class Views(widgets.VBox):
    def __init__(self, runner: Runner) -> None:
        self.tabs = widgets.ToggleButtons(options=_tabs(two_goals=False)).add_class("evo-tabs")
        self.picture = widgets.Image().add_class("evo-picture")
        self.card = widgets.HTML().add_class("evo-card")
        self.page = widgets.HTML().add_class("evo-page")
        self.scrubber = widgets.IntSlider(description="Generation shown", max=0)
        self.play = widgets.Play(max=2**31, interval=700, show_repeat=False)  # only a clock
        self.genes = [widgets.Dropdown(description=side) for side in ("Across", "Up")]
        self.seeds = widgets.Dropdown(description="Seeds", options=[5, 10, 30, 100], value=30)
        self.earlier = Earlier().add_class("evo-earlier")
        self.clear = widgets.Button(description="Clear", tooltip="Clear the earlier curves")
        options = row(self.play, self.scrubber, *self.genes, self.seeds).add_class("evo-options")
        self._legend = widgets.HBox([self.earlier, self.clear])
        stage = widgets.HBox([self.picture, self.page, self.card]).add_class("evo-stage")
        super().__init__([self.tabs, options, stage, self._legend])
        self.search: Any = None
        self.problem: Any = None
        self.comparison: Comparison | None = None
        self.pictured = CURVE  # the latest tab with a plot, which Python and Save refer to
        self._narrow, self._wide, self._contest = Canvas(6.4), Canvas(9.2), Canvas(9.2)
        # A dark theme turns the other pictures over, but a map's colours must keep their meaning.
        self._map = Canvas(9.2, ink="#808080")
        runner.watch([self.scrubber, *self.genes], self.paint)
        runner.watch([self.play], self._tick, self.paint)
        runner.watch([self.clear], self.earlier.clear, self.paint)
        self._arrange(CURVE)

    def _tick(self) -> None:
        self.scrubber.value = (self.scrubber.value + 1) % (self.scrubber.max + 1)
        if self.scrubber.value == self.scrubber.max or self.tabs.value != MICROSCOPE:
            self.play.playing = False

    def suspend(self) -> None:
        """Until another problem is ready, the last one's picture stays, dimmed."""
        self.add_class("evo-stale")
        self.earlier.clear()
        show(self._legend, False)

    def follow(
        self, problem: Problem, search: History, end: int, code: list[str], settings: dict[str, str]
    ) -> None:
        """Turn to a new search of `end` generations, which the lines of `code` set up."""
        self.earlier.shift(self.search if problem is self.problem else None, settings)
        self.problem, self.search, self._generations, self._code = problem, search, end, code
        self.comparison = None
        self.scrubber.max = 0  # so that it follows the new search
        names = search.space.names
        if self.genes[0].options != names:
            longest = sorted(names, key=lambda name: len(search.space.genes[name]))
            for control, name in zip(self.genes, (longest * 2)[-2:], strict=True):
                control.options = names
                control.value = name

    def paint(self) -> None:
        search, name = self.search, self.tabs.value
        names = _tabs(hasattr(search.strategy, "goals") and len(default_goals(search.history)) > 1)
        if search.history and self.tabs.options != names:
            self.tabs.options = names
            self.tabs.value = name = name if name in names else CURVE
        at_end = self.scrubber.value == self.scrubber.max
        self.scrubber.max = search.history[-1].generation if search.history else 0
        if at_end:
            self.scrubber.value = self.scrubber.max

        self.pictured = name if PLOTS[name] else self.pictured
        if name == CURVE:
            self.picture.value = self._narrow.update(self.plot(for_print=False))
        elif name == MICROSCOPE:
            self.page.value = describe_generation(search, self.scrubber.value)
        elif name == PYTHON:
            self.page.value = f"<pre>{escape(self.code())}</pre>"
        elif name == SEEDS:
            self.picture.value = self._contest.update(self.plot())
        else:
            canvas = self._map if name in MAPS else self._wide
            self.picture.value = canvas.draw(self.plot())
        self.remove_class("evo-stale")
        self._arrange(name)

    def _arrange(self, name: str) -> None:
        (self.picture.add_class if name in MAPS else self.picture.remove_class)("evo-map")
        show(self.seeds, name == SEEDS)
        show(self.picture, PLOTS[name])
        show(self.page, not PLOTS[name])
        show(self.card, name == CURVE)
        show(self._legend, name == CURVE and self.earlier.value)
        show(self.play, name == MICROSCOPE)
        show(self.scrubber, name == MICROSCOPE)
        for control in self.genes:
            show(control, name == "Landscape" and len(control.options) > 2)

    def contest(self) -> tuple[int, int]:
        """The seeds and the budget of the view of many seeds."""
        return self.seeds.value, self.search.trials_after(self._generations)

    def plot(self, for_print: bool = True) -> Plot:
        search, function = self.search, getattr(plots, PLOTS[self.pictured])
        if self.pictured == CURVE:
            return partial(self._curve, labelled=for_print)
        if self.pictured == SEEDS:
            if self.comparison is None:
                return lambda ax: style.notice(style.axes(ax), "No seed has finished yet.")
            errors = np.ravel(list(self.comparison.curves.values()))
            return lambda ax: function(self.comparison, ax=self._scaled(ax, errors))
        options = self._options()
        if self.pictured == "Landscape":
            options["landscape"] = self.problem.recording()
        return lambda ax: function(search, **options, ax=ax)

    def _options(self) -> dict[str, Any]:
        if self.pictured == "Landscape":
            across, up = (control.value for control in self.genes)
            return {"x": across} if across == up else {"x": across, "y": up}
        broods = {search.strategy.brood_size for search in self.earlier.searches()}
        # Generations of one child and of twenty cannot fairly share an axis.
        mixed = broods - {self.search.strategy.brood_size}
        return {"x": "trial"} if self.pictured == CURVE and mixed else {}

    def _curve(self, ax: Axes, labelled: bool) -> None:
        x, search = self._options().get("x", "generation"), self.search
        errors = [trial.error for trial in search.history]
        self._scaled(ax, np.array(errors + [one.lowest_error for one in self.earlier.searches()]))
        self.earlier.draw(ax, x, labelled)
        end = self._generations if x == "generation" else search.trials_after(self._generations)
        ax.update_datalim([(0, 0), (end, 0)], updatey=False)  # so that the curve grows into place
        plots.convergence(search, x, ax=ax)

    def _scaled(self, ax: Axes, errors: np.ndarray) -> Axes:
        """Use a log scale if a few bad networks would flatten the race among the good."""
        errors = errors[np.isfinite(errors)]
        if self.problem.trained and errors.size and 0 < errors.min() < errors.max() / 4:
            ax.set_yscale("log")
            ax.yaxis.set_minor_locator(NullLocator())
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5, 7)))
            ax.yaxis.set_major_formatter(lambda value, _: f"{value:g}")
        return ax

    def code(self) -> str:
        """The Python that reproduces the search so far, and the latest plot of it."""
        search, recorded = self.search, self.problem.has_recording
        limit = f"budget={max(len(search.history), 1)}"
        if search.history and search.history[-1].generation < search.generation:
            limit = f"generations={search.generation - 1}"
        lines = ["import evo_lib as evo", "", *self._code]
        lines += [f"search = evo.Search(space, objective, strategy, seed={search.seed})"]
        lines += [f"search.run({limit})", ""]
        arguments = ["search", *(f"{key}={value!r}" for key, value in self._options().items())]
        if self.pictured == SEEDS:
            objective = "evo.people_landscape()" if recorded else "objective"
            size = "seeds={}, budget={}".format(*self.contest())
            lines += ["strategies = [strategy, evo.RandomSearch()]"]
            lines += [f"result = evo.compare(space, {objective}, strategies, {size})"]
            arguments = ["result"]
        elif self.pictured == "Landscape" and recorded:
            arguments += ["landscape=evo.people_landscape()"]
        return "\n".join([*lines, f"evo.plots.{PLOTS[self.pictured]}({', '.join(arguments)})"])


def _tabs(two_goals: bool) -> tuple[str, ...]:
    return tuple(name for name in PLOTS if name != "Two goals" or two_goals)
