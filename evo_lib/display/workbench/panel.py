"""The workbench: it joins the controls to a search, and the search to the views."""

import math
import time
import traceback
from functools import partial
from html import escape
from importlib.resources import files
from typing import Any

import ipywidgets as widgets
from IPython import get_ipython

from evo_lib import checks
from evo_lib.display.workbench import card
from evo_lib.display.workbench.choosing import Choosing, own_problem
from evo_lib.display.workbench.problems import Problem
from evo_lib.display.workbench.runner import Action, Runner, close_all, show
from evo_lib.display.workbench.saving import Saving
from evo_lib.display.workbench.settings import Narrowing, Settings, row
from evo_lib.display.workbench.views import SEEDS, Views
from evo_lib.evolution.strategy import Strategy
from evo_lib.experiments.landscape import Genes
from evo_lib.running.search import Objective, Search
from evo_lib.stopping import checkpoint

BUTTONS = {
    "Run": "Go on; or, after the end, run it again slowly enough to watch",
    "Pause": "Rest, so that Run or Step can go on",
    "Step": "One more generation",
    "Stop": "End this search, so that Run or Step starts from the beginning",
}
FRAME = 0.1  # the least seconds between frames
REPLAY = 2.0  # the least seconds that a search takes when it is run again


class Workbench(widgets.VBox):
    """A live search with sliders, for JupyterLab. Show it as the last line of a cell.

    `Workbench()` evolves networks on the People table. `Workbench(space, objective)` searches
    any objective, and `Workbench(objective=...)` one that brings its own space.
    `search` is the current search, `wait()` returns it once it rests, and `code` reproduces it.

    strategy: the one to start with, which may be your own. The default is the classic method.
    generations, seed: where those sliders start.
    reuse: whether results are kept from one search to the next. Say False for a noisy objective.
    """

    search: Search

    def __init__(
        self,
        space: Genes | None = None,
        objective: Objective | None = None,
        *,
        strategy: Strategy | None = None,
        generations: int | None = None,
        seed: int = 1,  # on 0, a lucky start leaves the first curve flat
        reuse: bool = True,
    ) -> None:
        own = own_problem(space, objective, checks.flag("reuse", reuse))
        checks.instance("strategy", strategy, Strategy | None, "a strategy such as evo.Guided()")
        starts = {"seed": checks.whole("seed", seed, 0, 2**32)}
        if generations is not None:
            starts["generations"] = checks.whole("generations", generations, 1, 100_000)
        self._runner = runner = Runner(self._fail)
        self._settings = Settings(runner, self._restart, strategy, starts)
        self._choosing = Choosing(runner, self._change_problem, own)
        self._narrowing = Narrowing(runner, self._restart)
        self._views = Views(runner)
        self._saving = Saving(runner, self._views)
        self._buttons = {
            name: widgets.Button(description=name, tooltip=tip) for name, tip in BUTTONS.items()
        }
        self._buttons["Run"].button_style = "primary"
        actions: list[Action] = [self._run, partial(self._rest, "Paused"), self._step, self.stop]
        for action, button in zip(actions, self._buttons.values(), strict=True):
            runner.watch([button], action)
        runner.watch([self._views.tabs, self._views.seeds], self._change_view)
        self._status = widgets.HTML().add_class("evo-status")
        self._title = widgets.HTML().add_class("evo-title")
        self._error = widgets.HTML().add_class("evo-error")
        buttons = widgets.HBox(list(self._buttons.values()))
        top = widgets.HBox([row(*self._settings.sliders), buttons]).add_class("evo-top")
        folds = {
            "Problem, or your own table": self._choosing,
            "Strategy and operators": self._settings,
            "Narrow the space": self._narrowing,
            "Save": self._saving,
        }
        css = files(__package__).joinpath("workbench.css").read_text("utf-8")
        sheet = widgets.HTML(f"<style>{css}</style>", layout={"display": "none"})
        status = widgets.HBox([self._status, self._title])
        more = widgets.Accordion(list(folds.values()), titles=list(folds))
        super().__init__([sheet, top, status, self._error, self._views, more])
        self.add_class("evo-workbench")
        self._problem: Any = None
        self._close_with_cell()
        runner.act(self._change_problem)

    @property
    def code(self) -> str:
        """The Python that reproduces what is on screen."""
        with self._runner.lock:
            return self._views.code()

    def wait(self) -> Search:
        """Wait until the search has finished, paused, stopped or failed, and return it."""
        try:
            self._runner.wait()
        except KeyboardInterrupt:
            self.stop()
            raise
        return self.search

    def stop(self) -> None:
        """End the current search. Its finished trials are kept."""
        self._rest("Stopped")

    def close(self) -> None:
        """End the current search, and take the workbench off the screen."""
        if getattr(self, "comm", None) is not None:
            self._drop_search()
            parts = *self.children, self.layout
            super().close()
            for part in parts:
                close_all(part)

    def __repr__(self) -> str:
        return "Workbench: run this cell in JupyterLab to see it."

    def _close_with_cell(self) -> None:
        """When the cell runs again its output is replaced, and the search would go on unseen."""
        shell = get_ipython()
        if not hasattr(shell, "get_parent"):
            return
        request = shell.get_parent()
        cell = request.get("metadata", {}).get("cellId") or request.get("content", {}).get("code")

        def before_cell(info: Any) -> None:
            if self.comm is None or cell == (info.cell_id or info.raw_cell):
                shell.events.unregister("pre_run_cell", before_cell)
                self.close()

        shell.events.register("pre_run_cell", before_cell)

    def _change_problem(self) -> None:
        self._problem, self._title.value = None, ""
        self._drop_search()
        self._views.suspend()
        self._report("Loading")
        self._problem = self._choosing.problem()
        if self._problem:
            self._title.value = escape(self._problem.title)
            self._narrowing.offer(self._problem.space)
            show(self._saving.model, self._problem.data)
            self._restart()
        else:
            self._report("Waiting")

    def _drop_search(self) -> None:
        self._runner.cancel()
        self._ready, self._error.value = False, ""

    def _restart(self, pace: float = 0) -> None:
        if self._problem is None:
            return
        self._drop_search()
        space, narrowing = self._narrowing.narrowed()
        strategy, generations = self._settings.strategy(space), self._settings.generations.value
        self.search = self._problem.search(space, strategy, self._settings.seed.value)
        code = [*self._problem.code, *narrowing, self._settings.code(strategy)]
        settings = self._settings.words() | self._narrowing.words
        self._views.follow(self._problem, self.search, generations, code, settings)
        self._ready, self._pace = True, pace / generations
        self._go(generations, "Finished")

    def _run(self) -> None:
        if self._state in ("Finished", "Stopped"):
            self._restart(REPLAY)
        else:
            self._go(self._settings.generations.value, "Finished")

    def _step(self) -> None:
        if self._state == "Stopped":
            self._restart(REPLAY)
        self._go(self.search.generation, "Paused")

    def _rest(self, state: str) -> None:
        with self._runner.lock:
            if self._ready:
                self._go(-1, state, contest=False)

    def _change_view(self) -> None:
        if self._ready:
            self._views.paint()
            if self._views.tabs.value == SEEDS or self._contesting:
                self._go(self._goal, self._then)

    def _go(self, goal: int, then: str, contest: bool = True) -> None:
        """Take the search to the end of generation `goal`, where its state will be `then`."""
        self._goal, self._then, self._error.value = goal, then, ""
        self._contesting = contest and self._views.tabs.value == SEEDS
        pace = self._pace * (then == "Finished")
        self._runner.start(partial(self._work, self._problem, self.search, pace))
        self._report("Running" if contest else "Ending the trial under way")

    def _work(self, problem: Problem, search: Search, pace: float) -> None:
        """The job on the search's thread. It paints too: another thread would be starved."""
        self._due = time.monotonic() + FRAME / 3
        if self._contesting:
            self._compare(problem, search)
        started, first = time.monotonic(), search.generation
        while search.generation <= self._goal and (trials := search.ask()):
            for trial in trials:
                slow = problem.latest_seconds > 2 * FRAME and not problem.knows(trial.params)
                self._frame(problem, now=slow)
                result = problem.evaluate(trial.params)
                with self._runner.lock:
                    search.tell(trial, *result)
            while time.monotonic() < started + pace * (search.generation - first):
                time.sleep(0.01)
                self._frame(problem)
        self._frame(problem, now=True, last=True)
        if problem.data and search.lowest_error < math.inf:
            scores = card.test_scores(problem, search.best.params)
            with self._runner.screen():
                self._views.card.value = card.winner(search) + scores

    def _compare(self, problem: Problem, search: Search) -> None:
        seeds, budget = self._views.contest()
        due = time.monotonic() + 5 * FRAME  # a quick comparison is drawn just once
        for comparison in problem.contest(search, seeds, budget):
            if (done := len(comparison.seeds)) == seeds or time.monotonic() > due:
                with self._runner.screen():
                    self._views.comparison = comparison
                    self._views.paint()
                    self._status.value = f"<b>Running.</b> {done} of {seeds} seeds."
                due = time.monotonic() + 3 * FRAME

    def _frame(self, problem: Problem, now: bool = False, last: bool = False) -> None:
        checkpoint()
        started = time.monotonic()
        if now or started >= self._due:
            with self._runner.screen():
                if not self._contesting:
                    self._views.paint()
                self._views.card.value = card.winner(self.search) + card.test_scores(problem, None)
                self._report(self._then if last else self._state)
            ended = time.monotonic()
            # Nothing trains during a frame, so outside a replay frames get a tenth of the time.
            self._due = ended + max(FRAME, (1 if self._pace else 9) * (ended - started))

    def _report(self, state: str) -> None:
        self._state, words = state, "Choose a file and its target, below." * (state == "Waiting")
        if self._ready:
            search = self.search
            if state == "Paused" and search.used_up:
                self._state = state = "Finished"
            words = search.status.removeprefix("Stopped after ").replace(" so far", "")
            if state == "Running":  # the status's cautions are for a search at rest
                words = words.partition(". ")[0].rstrip(".") + "."
            if search.history:
                words = f"Generation {search.history[-1].generation:,}, {words}"
        self._status.value = f"<b>{state}.</b> {escape(words)}"
        running = state == "Running"
        usable = not running, running, True, state != "Stopped"
        for button, allowed in zip(self._buttons.values(), usable, strict=True):
            button.disabled = not (allowed and self._ready)

    def _fail(self, error: BaseException) -> None:
        if not hasattr(self, "search"):  # it could not even start, so the cell can show why
            raise error
        words = "".join(traceback.format_exception_only(error)).strip()
        details = "".join(traceback.format_exception(error))
        self._error.value = (
            f"{escape(words)}<details><summary>Traceback</summary>{escape(details)}</details>"
        )
        self._report("Failed")
