"""The widget. It carries frames to the browser and actions back, and knows if anyone is looking."""

import json
import time
from collections.abc import Callable
from importlib.resources import files as resources
from typing import Any

import anywidget
import traitlets
from IPython import get_ipython
from IPython.display import display

from evo_lib import checks, files
from evo_lib.display.workbench import source
from evo_lib.display.workbench.controller import Controller
from evo_lib.display.workbench.desk import PROBLEMS, Desk
from evo_lib.display.workbench.follower import Follower
from evo_lib.display.workbench.problems import Problem
from evo_lib.display.workbench.settings import MOST_GENERATIONS
from evo_lib.evolution.strategy import Strategy
from evo_lib.running.search import Search
from evo_lib.strategies.genetic import SteadyState

BROWSER = resources(__package__) / "browser"
SCRIPTS = "elements.js", "controls.js", "chart.js", "gallery.js", "panel.js"
ASK_EVERY, PATIENCE = 2.0, 8.0  # seconds: between questions to the browser, and for an answer
# JupyterLab writes "model not found" where a saved notebook had the panel.
NO_MODEL = ":has(> * > .evo-notice) + * > .jupyter-widgets:not(:has(*)) {display: none}"
NOTICE = (
    "Run this cell to start the workbench. If it still does not appear, live widgets do not work "
    "here. Then use search = evo.Workbench().wait(), and look at evo.plots.convergence(search), "
    "evo.plots.networks(search) or evo.animate(search)."
)


class Workbench(anywidget.AnyWidget):
    """A live search with sliders, for JupyterLab. Show it as the last line of a cell.

    `Workbench()` evolves networks on the People table. `Workbench(space, objective)` searches
    any objective, and `Workbench(objective=...)` one that brings its own space.
    `search` is the current search, `wait()` waits for it, and `code` reproduces it.

    problem: a name from the list Problem, such as "Spirals".
    strategy: the one to start with, which may be your own. The default is the classic method.
    generations, seed: where those sliders start.
    reuse: whether results are kept from one search to the next. Say False for a noisy objective.
    journal: only follow the search that another process writes to this file. To see its networks,
        give its objective too.
    """

    _esm = "\n".join((BROWSER / name).read_text("utf-8") for name in SCRIPTS)
    _css = (BROWSER / "workbench.css").read_text("utf-8")
    frame = traitlets.Dict().tag(sync=True)
    identifier = traitlets.Unicode().tag(sync=True)
    given = source.GIVEN

    def __init__(
        self,
        space: Any = None,
        objective: Any = None,
        *,
        problem: str | None = None,
        strategy: Strategy | None = None,
        generations: int | None = None,
        seed: int = 1,
        reuse: bool = True,
        journal: files.PathLike | None = None,
    ) -> None:
        checks.instance("strategy", strategy, Strategy | None, "a strategy such as evo.Guided()")
        if generations is not None:
            checks.whole("generations", generations, 1, MOST_GENERATIONS)
        seed, reuse = checks.whole("seed", seed, 0, 2**32), checks.flag("reuse", reuse)
        chosen: Any = checks.choice("problem", problem or "People", PROBLEMS)
        if journal is None and (space is not None or objective is not None):
            usage = "a function of params, as in Workbench(space, objective)"
            checks.instance("objective", objective, Callable, usage)
            checks.instance("With an objective, problem", problem, type(None), "left out")
            chosen = Problem.given(space, objective)
        super().__init__()
        self.identifier = self.model_id
        self.present, self._cell_runs = False, True
        self._heard: float | None = None  # when the browser last spoke, or should have begun to
        self._asked: float | None = None  # when it got a question that it has not answered
        controller: Any = Controller(self, reuse) if journal is None else Follower(self)
        self._controller, self._desk = controller, Desk(controller)
        with controller.lock:
            if journal is None:
                self._desk.open(chosen, strategy or SteadyState(), generations, seed)
            else:
                controller.follow(files.as_path(journal), objective)
            controller.show()
        self.on_msg(self._receive)
        self._watch_cells()

    @property
    def search(self) -> Search:
        return self._controller.search

    @property
    def code(self) -> str:
        """The Python that reproduces what is on screen."""
        with self._controller.lock:
            return self._desk.code()

    def wait(self) -> Search:
        """Wait until the search has finished, paused or stopped, and return it.

        If it failed, this raises the error. Its finished trials are still in `search`.
        """
        self._controller.resume_if_unseen()
        try:
            self._controller.wait()
        except KeyboardInterrupt:
            self.stop()
            raise
        if self._controller.error:
            raise self._controller.error
        return self.search

    def stop(self) -> None:
        """End the current search. Its finished trials are kept."""
        with self._controller.lock:
            self._desk.stop()
            self._controller.show()

    def close(self) -> None:
        """End the current search, and take the workbench off the screen."""
        if getattr(self, "comm", None) is not None:
            if hasattr(self, "_desk"):
                self._controller.close()
                self._desk.views.stop()
            self.layout.close()
            super().close()

    def __repr__(self) -> str:
        return "Workbench: run this cell in JupyterLab to see it."

    def _ipython_display_(self) -> None:
        """A live panel hides the notice, which is all that a saved notebook keeps of it."""
        html = f'<p class="evo-notice evo-{self.model_id}">{NOTICE}</p><style>{NO_MODEL}</style>'
        self._heard = time.monotonic()
        display({"text/html": html, "text/plain": NOTICE}, raw=True)
        data, metadata = self._repr_mimebundle_() or ({}, {})
        display(data, metadata=metadata, raw=True)

    def show(self) -> None:
        parts = self._desk.frame()
        self.frame = {name: json.dumps(part, allow_nan=False) for name, part in parts.items()}

    def has_left(self) -> bool:
        """Reloading the page or clearing the output removes the panel without a word."""
        now = time.monotonic()
        if self._cell_runs or self._heard is None:  # a busy kernel may not hear an answer
            return False
        if self._asked is None and now > self._heard + ASK_EVERY:
            self._asked = now
            self.send("anyone there?")
        return self._asked is not None and now > self._asked + PATIENCE

    def _receive(self, _: Any, message: Any, buffers: list[bytes]) -> None:
        self.present, self._heard, self._asked = True, time.monotonic(), None
        controller, views, accepted = self._controller, self._desk.views, True
        if message == "here":
            controller.resume_if_unseen()
            return
        name, value = message["name"], message.get("value")
        try:
            with controller.lock:
                if name == "look":
                    views.width, views.ink = value["width"], value["ink"]
                else:
                    value = value | {"bytes": buffers[0]} if buffers else value
                    accepted = self._desk.act(name, value, message.get("nudge", False))
                controller.show()
        finally:
            self.send({"accepted": accepted})

    def _watch_cells(self) -> None:
        """When its cell runs again the panel is replaced, and the search would go on unseen."""
        shell = get_ipython()
        if not hasattr(shell, "get_parent"):
            return
        request = shell.get_parent()
        cell = request.get("metadata", {}).get("cellId") or request.get("content", {}).get("code")

        def before_cell(info: Any) -> None:
            self._cell_runs = True
            if self.comm is None or cell in (getattr(info, "cell_id", None), info.raw_cell):
                shell.events.unregister("pre_run_cell", before_cell)
                shell.events.unregister("post_run_cell", after_cell)
                self.close()

        def after_cell(_: Any) -> None:
            self._cell_runs, self._asked = False, None

        shell.events.register("pre_run_cell", before_cell)
        shell.events.register("post_run_cell", after_cell)
