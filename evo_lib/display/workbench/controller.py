"""Runs the search of a recipe, and says what state it is in. It knows nothing of widgets."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial
from typing import Any

from evo_lib.display.workbench.jobs import Jobs, rest_until
from evo_lib.display.workbench.memory import Memory
from evo_lib.display.workbench.recipe import Recipe
from evo_lib.running.search import Search
from evo_lib.stopping import checkpoint

FRAME = 0.1  # seconds for which a whole population of children stays on screen, at least
LONGEST_SHOW = 3.0  # seconds; the most for which a quick search is slowed down
REPLAY = 4  # how much slower a search is when it is run again
# Seconds between frames. A frame takes time from training, and one child changes little.
SHORT_GAP, ONE_CHILD_GAP, UNFINISHED_GAP = 0.7 * FRAME, 2.5 * FRAME, 3 * FRAME
NO_GOAL = -1  # not even generation 0 is run


class State(Enum):
    WAITING = "Waiting"  # for a table, or for a journal's first trial
    RUNNING = "Running"
    PAUSED = "Paused"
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
    recipe: Recipe
    memory: Memory
    awaited = "a file and its target, under Your table"

    def __init__(self, audience: Audience | None = None, reuse: bool = True) -> None:
        self.audience, self._reuse = audience or Audience(), reuse
        self.lock = threading.RLock()  # held by whoever changes or shows the state
        self.state = State.WAITING
        self.error: BaseException | None = None
        self.search: Any = None
        self.scored = False  # whether the memory has the winner's test scores
        self.unseen = False  # whether it paused because the audience had left
        self._jobs = Jobs("search", self.fail)
        self._goal, self._slowness = 0, 1  # the last generation to run, and how slowly
        self._stepping = False
        self._shown, self._cost = 0.0, 0.0  # when the latest frame began, and what it took

    def start(self, recipe: Recipe, nudged: bool = False) -> None:
        """Leave the present search for this one. After a nudge, the one left is not kept."""
        with self.lock:
            search = recipe.search()
            if self.search is None or recipe.problem is not self.recipe.problem:
                self.memory = Memory(recipe.problem, self._reuse)
            else:
                self.memory.in_doubt = True
                if not nudged:
                    self.memory.earlier.keep(self.recipe, self.search)
            self._jobs.cancel()
            self.recipe, self.search, self._slowness = recipe, search, 1
            self._go(recipe.generations, State.RUNNING)

    def clear(self) -> None:
        """Drop the search, so that nothing of it can be taken for the next problem's."""
        with self.lock:
            self._jobs.cancel()
            self.search, self.state, self.error = None, State.WAITING, None

    def run(self) -> None:
        """Go on. After the end, run the same search again, slowly enough to watch."""
        with self.lock:
            if self.state in (State.FINISHED, State.STOPPED):
                self.start(self.recipe)
                self._slowness = REPLAY
            else:
                self._go(self.recipe.generations, State.RUNNING)

    def resume_if_unseen(self) -> None:
        with self.lock:
            if self.unseen:
                self.run()

    def step(self) -> None:
        """Run one more generation. Steps add up, and none goes past the recipe's last."""
        with self.lock:
            if self.state is State.FINISHED:
                return
            if self.state is State.STOPPED:
                self.start(self.recipe)
            goal = len(self.search.populations)
            if self.state is State.RUNNING and self._stepping:
                goal = self._goal + 1
            self._go(min(goal, self.recipe.generations), State.RUNNING)
            self._stepping = True

    def pause(self, state: State = State.PAUSED) -> None:
        with self.lock:
            self._jobs.cancel()
            if self.search is not None:
                self._go(NO_GOAL, state)

    def stop(self) -> None:
        self.pause(State.STOPPED)

    def wait(self) -> None:
        while self._jobs.busy:
            time.sleep(0.005)

    def close(self) -> None:
        self._jobs.cancel()

    def code(self) -> str:
        """The Python that runs the search as far as it has come."""
        history, finished = self.search.history, len(self.search.populations)
        limit = f"generations={finished - 1}"
        if not history or history[-1].generation == finished:
            limit = f"budget={max(len(history), 1)}"
        return f"{self.recipe.code()}\nsearch.run({limit})"

    def fail(self, error: BaseException) -> None:
        with self._changing():
            self.state, self.error = State.FAILED, error

    def show(self) -> None:
        """A job's way to show the state. A cancelled job does not get that far."""
        with self.lock:
            checkpoint()
            self._shown = time.monotonic()
            self.audience.show()
            self._cost = time.monotonic() - self._shown

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A job's way to change the state and show it, unless it was cancelled."""
        with self.lock:
            checkpoint()
            yield
            self.show()

    def _go(self, goal: int, state: State) -> None:
        self._goal, self.state, self.error = goal, state, None
        self.scored = self.unseen = self._stepping = False
        self._shown = time.monotonic()
        self._jobs.start(partial(self._work, self.search, self.memory))

    def _work(self, search: Search, memory: Memory) -> None:
        with self.lock:  # whoever started the job has now set it up
            has_goal = self._goal != NO_GOAL
        ended = False
        if has_goal:
            with memory.lent_to(search):
                ended = self._breed(search)
        with self.lock:
            checkpoint()
            if self.state is State.RUNNING and ended:
                self.state = State.FINISHED
                self.show()
            elif self.state is State.RUNNING and len(search.populations) > self._goal:
                self.state = State.PAUSED
                self.show()
        if self.state is not State.RUNNING and search.lowest_error < math.inf:
            if self.recipe.problem.data and not self.recipe.problem.data.test.empty:
                memory.test_scores(search.best)
            with self._changing():
                self.scored = True

    def _breed(self, search: Search) -> bool:
        """Run up to the goal, and say whether the search has ended."""
        strategy, due = search.strategy, time.monotonic()
        pace = FRAME * min(strategy.brood_size / strategy.population_size, 1)
        pace = min(pace, LONGEST_SHOW / self.recipe.generations) * self._slowness
        gap = SHORT_GAP if strategy.brood_size > 1 or self._slowness > 1 else ONE_CHILD_GAP
        while (generation := len(search.populations)) <= self._goal:
            rest_until(due if self.audience.present else 0)
            search.run(generations=generation, progress=False, callback=self._after_trial)
            if len(search.populations) == generation:
                return True  # it has converged, or used up the space
            if generation == 0 or self._is_due(gap):
                self.show()
            due += pace
        return generation > self.recipe.generations

    def _after_trial(self, trial: Any) -> None:
        checkpoint()
        if trial.folder and self.recipe.problem.data:
            self.memory.model(trial)  # before the search removes the folder
        if self.audience.has_left():
            with self.lock:
                checkpoint()
                self.pause()
                self.unseen = True
        elif self._is_due(UNFINISHED_GAP if trial.generation else SHORT_GAP):
            self.show()

    def _is_due(self, seconds: float) -> bool:
        """However slow a view is to draw, it gets at most a third of the time."""
        return time.monotonic() >= self._shown + max(seconds, 3 * self._cost)
