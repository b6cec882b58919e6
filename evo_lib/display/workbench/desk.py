"""The whole workbench without a browser: its controls, and a frame that says what to show."""

import re
import traceback
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from typing import Any

import evo_lib as evo
from evo_lib.display.workbench import card, stage
from evo_lib.display.workbench.controller import Controller, State
from evo_lib.display.workbench.controls import Control, button, choice
from evo_lib.display.workbench.problems import READY_MADE, Problem
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.display.workbench.saving import Saving
from evo_lib.display.workbench.settings import narrowing_controls, strategy_controls
from evo_lib.display.workbench.table import FILE, Table, in_terms_of_controls
from evo_lib.display.workbench.views import Views
from evo_lib.evolution.strategy import Strategy

OWN_PROBLEM, OWN_STRATEGY = "Your objective", "Your strategy"
LARGEST_UPLOAD = 200_000_000
PROBLEMS = list(dict.fromkeys(["People", *READY_MADE, *evo.TABLES, FILE]))
# Names in `evo`, and not the classes, because CMAES is slow to import and seldom chosen.
STRATEGIES = [
    "SteadyState",
    "Generational",
    "Regularized",
    "HillClimb",
    "Guided",
    "NSGA2",
    "DifferentialEvolution",
    "CMAES",
    "PopulationBased",
    "RandomSearch",
]


def usual_length(strategy: Strategy) -> int:
    return 50 if strategy.brood_size == 1 else 15


def name_of(strategy: Strategy) -> str:
    """Its entry in the list Strategy."""
    name = type(strategy).__name__
    return name if name in STRATEGIES and type(strategy) is getattr(evo, name) else OWN_STRATEGY


class Desk:
    def __init__(self, controller: Controller) -> None:
        self.controller, self.views = controller, Views(controller)
        self._saving, self._table = Saving(self.views), Table(FILE, self._load)
        self._own: Any = None  # the user's own Problem, if there is one
        self._problem = ""  # its name; there is none to choose while a journal is followed
        self._search: Any = None  # the one that the latest frame showed
        self._refusal = ""  # why the latest action was refused
        self._nudged = False  # whether it was one of several presses of an arrow key

    def open(
        self, problem: Problem | str, strategy: Strategy, generations: int | None, seed: int
    ) -> None:
        self._own = problem if isinstance(problem, Problem) else None
        self._given = {name_of(strategy): strategy}
        # The latest recipe. All but its problem is carried over to the next problem.
        self._recipe = Recipe(self._own, strategy, generations or usual_length(strategy), seed)
        self._choose_problem(problem if isinstance(problem, str) else OWN_PROBLEM)

    def act(self, name: str, value: Any, nudged: bool = False) -> bool:
        """Give a control a new value, and say whether it was accepted."""
        control = next((one for one in self.controls() if one.name == name), None)
        self._nudged = nudged
        if self.controller.search is not None:  # or it still says why there is none
            self._refusal = ""
        try:
            if control and not control.disabled:  # or it has gone since the browser saw it
                control.change(value)
        except Exception as error:
            self._refusal = in_terms_of_controls(error)
            return False
        return True

    def controls(self) -> Iterator[Control]:
        controller = self.controller
        if self._problem:
            yield from self._recipe_controls()
        if controller.search is not None:
            yield from self.views.controls()
            yield from self._saving.controls(controller.search)

    def _recipe_controls(self) -> Iterator[Control]:
        controller, state = self.controller, self.controller.state
        idle = state is State.WAITING
        if state is State.RUNNING:
            yield button("run", "Pause", controller.pause)
        else:
            tip = "Go on; or, after the end, run it again slowly enough to watch"
            yield button("run", "Run", controller.run, tip=tip, disabled=idle)
        ended = idle or state is State.FINISHED
        yield button("run", "Step", controller.step, tip="One more generation", disabled=ended)
        tip = "End this search, so that Run or Step starts from the beginning"
        yield button("run", "Stop", self.stop, tip=tip, disabled=idle)
        problems = [OWN_PROBLEM, *PROBLEMS] if self._own else PROBLEMS
        yield choice("choices", "Problem", problems, self._problem, self._choose_problem)
        strategies = [OWN_STRATEGY, *STRATEGIES] if OWN_STRATEGY in self._given else STRATEGIES
        strategy = name_of(self._recipe.strategy)
        yield choice("choices", "Strategy", strategies, strategy, self._choose_strategy)
        yield Control("table", "Upload a table", "upload", self._receive)
        if self._problem == self._table.name:
            yield from self._table.controls()
        if not idle:
            yield from strategy_controls(self._recipe, self._start)
            yield from narrowing_controls(self._recipe, self._start)
            yield Control("", "cell", "", self._move_sliders)

    def stop(self) -> None:
        self.controller.stop()
        self.views.stop()

    def _start(self, recipe: Recipe) -> None:
        self.controller.start(recipe, self._nudged)
        self._recipe = recipe

    def _move_sliders(self, cell: list[Any]) -> None:
        size, rate = cell
        self._start(self._recipe.with_settings(population_size=size, mutation_rate=rate))

    def _choose_strategy(self, name: str) -> None:
        strategy = self._given.get(name) or getattr(evo, name)()
        recipe = replace(self._recipe, strategy=strategy, generations=usual_length(strategy))
        if self.controller.search is None:  # perhaps the old strategy did not suit the problem
            self._recipe = recipe
            self._load()
        else:
            self._start(recipe)

    def _choose_problem(self, name: str) -> None:
        self._problem = name
        if name == FILE or name in evo.TABLES:
            self._table = Table(name, self._load)
        self._load()

    def _receive(self, chunk: dict[str, Any]) -> None:
        if chunk["size"] > LARGEST_UPLOAD:
            raise ValueError(
                f"{chunk['name']} is too large: an upload may have {LARGEST_UPLOAD // 10**6} MB. "
                f"Choose the problem {FILE}, and type its path."
            )
        if self._problem != FILE:
            self._choose_problem(FILE)
        self._table.receive(chunk)

    def _load(self) -> None:
        self.controller.clear()
        problem, self._refusal = self._own, ""
        if self._problem in READY_MADE:
            problem = Problem.from_code(*READY_MADE[self._problem])
        elif self._problem != OWN_PROBLEM:
            problem = self._table.problem()
        if problem:
            self._start(replace(self._recipe, problem=problem, narrowed={}))

    def frame(self) -> dict[str, Any]:
        """The parts of the panel. While it is stale, the browser dims the view that it has."""
        controller = self.controller
        if self._problem and controller.search is not self._search:
            self._search, self._saving.note = controller.search, ""
            self.views.scrubbed = self.views.chosen = None
        self.views.catch_up()
        frame: dict[str, Any] = {"state": controller.state.name, "error": self._error()}
        frame["stale"] = controller.search is None or not controller.search.history
        frame["controls"] = [control.describe() for control in self.controls() if control.kind]
        if self._problem == self._table.name:
            frame["reading"] = self._table.summary
            # The browser unfolds Your table whenever this changes.
            frame["unfold"] = self._problem == FILE and [self._table.path, self._refusal]
        if controller.search is None:
            awaited = "" if self._refusal else f" for {escape(controller.awaited)}"
            return frame | {"status": f"<b>Waiting</b>{awaited}."}
        search = controller.search.until(controller.search.generation)  # a copy that holds still
        frame |= {"status": card.status(controller, search), "saved": self._saving.note}
        frame["python"] = escape(self.code())
        try:
            return frame if frame["stale"] else frame | stage.parts(self.views, search)
        except Exception as error:  # a view that cannot be drawn must not end the search
            return frame | {"page": _explained(error)}

    def code(self) -> str:
        if self.controller.search is None:
            return ""
        return f"import evo_lib as evo\n\n{self.controller.code()}\n\n{stage.code(self.views)}"

    def _error(self) -> str:
        error = self.controller.error
        if error is None or self._refusal:
            return escape(self._refusal)
        return _explained(error)


def _explained(error: BaseException) -> str:
    words = "".join(traceback.format_exception_only(error))
    words = re.sub(r"\n.*catch=.*", "", words).strip()  # which is advice for Search.run
    details = escape("".join(traceback.format_exception(error)))
    return f"{escape(words)}<details><summary>Traceback</summary>{details}</details>"
