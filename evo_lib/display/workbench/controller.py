"""Runs the search of a recipe, and says what state it is in. It knows nothing of widgets."""

import math
import threading
import time
from enum import Enum
from functools import partial
from typing import Any

from evo_lib.display.workbench.jobs import Jobs
from evo_lib.display.workbench.memory import Memory
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.evolution.trial import Trial
from evo_lib.running.search import Search
from evo_lib.stopping import checkpoint

FRAME = 0.1  # seconds for which a generation of many children stays on screen, at least
LONGEST_SHOW = 3.0  # seconds; the most for which a quick search is slowed down
REPLAY = 4  # how much slower a search is when it is run again
GAP = 0.2  # seconds between other frames, because the browser takes its time from training


class State(Enum):
    WAITING = "Waiting"  # for a table, or for a journal's first trial
    RUNNING = "Running"
    PAUSED = "Paused"
    UNSEEN = "Paused, because this panel was closed"
    STOPPED = "Stopped"
    FINISHED = "Finished"
    FAILED = "Failed"
    FOLLOWING = "Following"  # a journal


class Audience:
    """Whoever looks at a controller. By default nobody does, and the search just runs."""

    present = False

    def show(self) -> None:
        """Something has changed. The controller's lock is held."""

    def has_left(self) -> bool:
        """Whether somebody was looking, and nobody is now."""
        return False


class Controller:
    """Whoever changes it holds `lock`. A job also passes a checkpoint, in case it was cancelled."""

    recipe: Recipe
    memory: Memory
    awaited = "a file and its target, under Your table"

    def __init__(self, audience: Audience | None = None, reuse: bool = True) -> None:
        self.audience, self._reuse = audience or Audience(), reuse
        self.lock = threading.RLock()
        self.state = State.WAITING
        self.error: BaseException | None = None
        self.search: Any = None
        self.scores: Any = None  # the winner's on the test rows, once the search rests
        self._jobs = Jobs("search", self.fail)
        self._goal = math.inf  # the generation after which the search rests
        self._shown, self._cost = 0.0, 0.0  # when the latest frame began, and what it took

    def start(self, recipe: Recipe, nudged: bool = False, slowness: int | None = None) -> None:
        """Leave the present search for this one. After a nudge, the one left is not kept."""
        search = recipe.search()
        if self.search is None or recipe.problem is not self.recipe.problem:
            self.memory = Memory(recipe.problem, self._reuse)
        elif not nudged:
            self.memory.earlier.keep(self.recipe, self.search)
        self._jobs.cancel()
        if slowness is None:  # one child changes too little to wait for
            slowness = 1 if recipe.strategy.brood_size > 1 else 0
        self._pace = slowness * min(FRAME, LONGEST_SHOW / recipe.generations)
        self.recipe, self.search = recipe, search
        self._go(math.inf)

    def clear(self) -> None:
        """Drop the search, so that nothing of it can be taken for the next problem's."""
        self._jobs.cancel()
        self.search, self.state, self.error = None, State.WAITING, None

    def run(self) -> None:
        """Go on. After the end, run the same search again, slowly enough to watch."""
        if self.state in (State.FINISHED, State.STOPPED):
            self.start(self.recipe, slowness=REPLAY)
        else:
            self._go(math.inf)

    def resume_if_unseen(self) -> None:
        with self.lock:
            if self.state is State.UNSEEN:
                self.run()

    def step(self) -> None:
        """Run one more generation. Steps add up, and none goes past the recipe's last."""
        if self.state is State.STOPPED:
            self.start(self.recipe)
        if self.state is State.RUNNING and self._goal < math.inf:
            self._go(self._goal + 1)
        else:
            self._go(self.search.generation)

    def pause(self, state: State = State.PAUSED) -> None:
        self._jobs.cancel()
        if self.search is not None:
            self._goal, self.state, self.error = -math.inf, state, None
            self._jobs.start(partial(self._come_to_rest, self.search, self.memory, state))

    def stop(self) -> None:
        self.pause(State.STOPPED)

    def wait(self) -> None:
        self._jobs.wait()

    def close(self) -> None:
        self._jobs.cancel()

    def code(self) -> str:
        """The Python that runs the search as far as it has come."""
        history, finished = self.search.history, self.search.generation
        limit = f"generations={finished - 1}"
        if not history or history[-1].generation == finished:
            limit = f"budget={max(len(history), 1)}"
        return f"{self.recipe.code()}\nsearch.run({limit})"

    def fail(self, error: BaseException) -> None:
        with self.lock:
            checkpoint()
            self.state, self.error = State.FAILED, error
            self.show()
            self._jobs.cancel()  # the steps that were still to come

    def show(self) -> None:
        with self.lock:
            checkpoint()
            self._shown = time.monotonic()
            self.audience.show()
            self._cost = time.monotonic() - self._shown

    def show_if_due(self, gap: float = GAP) -> None:
        """However slow a view is to draw, it gets at most a third of the time."""
        if time.monotonic() >= self._shown + max(gap, 3 * self._cost):
            self.show()

    def _go(self, goal: float) -> None:
        self._goal, self.state, self.error, self.scores = goal, State.RUNNING, None, None
        self._jobs.start(partial(self._work, self.search, self.memory))

    def _work(self, search: Search, memory: Memory) -> None:
        if not search.history:
            memory.check()
        with memory.lent_to(search):
            ended = self._breed(search)
        self._come_to_rest(search, memory, State.FINISHED if ended else State.PAUSED)

    def _breed(self, search: Search) -> bool:
        """Run up to the goal, and say whether the search has ended."""
        due = time.monotonic()
        while (generation := search.generation) <= min(self._goal, self.recipe.generations):
            self._jobs.rest(due - time.monotonic() if self.audience.present else 0)
            search.run(generations=generation, progress=False, callback=self._after_trial)
            if search.generation == generation:
                return True  # it has converged, or used up the space
            if generation == 0:
                self.show()
            elif self._pace:
                self.show_if_due(FRAME / 2)
            due += self._pace
        return generation > self.recipe.generations

    def _after_trial(self, trial: Trial) -> None:
        with self.lock:
            checkpoint()
            if trial.folder and self.recipe.problem.data:
                self.memory.model(trial)  # before the search removes the folder
            if self.audience.has_left():
                self.pause(State.UNSEEN)
            self.show_if_due(GAP if trial.generation else FRAME)

    def _come_to_rest(self, search: Search, memory: Memory, state: State) -> None:
        with self.lock:
            checkpoint()
            if state is not State.FINISHED and search.generation <= self._goal:
                return  # Run or Step was pressed meanwhile, and its job goes on
            self.state = state
            self.show()
        scores = memory.test_scores(search)  # on many test rows this is slow
        with self.lock:
            checkpoint()
            if self.state is state and scores is not None:
                self.scores = scores
                self.show()
