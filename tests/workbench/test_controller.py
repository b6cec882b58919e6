"""Running, pausing and remembering. No widget is involved."""

import gc
import pickle
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

import evo_lib as evo
from evo_lib.display.workbench import memory
from evo_lib.display.workbench.controller import Audience, Controller, State
from evo_lib.display.workbench.follower import Follower
from evo_lib.display.workbench.problems import Problem
from evo_lib.display.workbench.recipe import Recipe
from tests.workbench.conftest import SPACE, Gate, bowl


def started(objective, strategy=None, generations=8, **options):
    controller = Controller(**options)
    problem = Problem.given(SPACE, objective)
    controller.start(Recipe(problem, strategy or evo.SteadyState(), generations, seed=4))
    return controller


def after(controller, *actions):
    for action in actions:
        with controller.lock:
            action()
    controller.wait()
    return controller.search.history


def reseeded(controller, seed, nudged=False):
    return after(
        controller, lambda: controller.start(replace(controller.recipe, seed=seed), nudged)
    )


WHOLE = evo.Search(SPACE, bowl, evo.SteadyState(), 4).run(generations=8, progress=False).history


def test_the_controller_needs_no_widgets_and_the_first_search_no_heavy_import():
    code = """
import sys, evo_lib
import evo_lib.display.workbench.desk
assert not {"ipywidgets", "anywidget"} & set(sys.modules)
evo_lib.Workbench(generations=1).wait()
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=300).split()
    assert "evo_lib.training.compiled" in loaded
    assert not {"torch", "sklearn", "scipy.stats", "matplotlib.pyplot"} & set(loaded)


def test_pause_step_stop_and_run_reach_the_unbroken_search():
    controller = started(gate := Gate(13))
    assert gate.reached.wait(60)
    assert after(controller, controller.pause) == WHOLE[:12]
    assert controller.state is State.PAUSED
    assert after(controller, controller.step) == WHOLE[:13]
    assert controller.state is State.PAUSED
    assert after(controller, controller.run) == WHOLE
    assert controller.state is State.FINISHED
    assert after(controller, controller.stop) == WHOLE
    assert after(controller, controller.step) == WHOLE[:10]
    assert after(controller, controller.run) == WHOLE
    assert gate.calls == len(WHOLE) + 1  # only the call that was cut short came twice


def test_steps_add_up_and_end_at_the_last_generation():
    controller = started(gate := Gate(11))
    assert gate.reached.wait(60)
    assert after(controller, *[controller.step] * 3, gate.open.set) == WHOLE[:13]
    assert after(controller, *[controller.step] * 20) == WHOLE
    assert controller.state is State.FINISHED
    assert after(controller, controller.step) == WHOLE


def test_a_new_recipe_cancels_the_search_under_way():
    controller = started(gate := Gate(3))
    old = controller.search
    assert gate.reached.wait(60)
    for size in range(11, 31):
        with controller.lock:
            controller.start(controller.recipe.with_settings(population_size=size))
    assert len(after(controller)) == 30 + 8
    assert len(old.history) == 2


def test_a_converged_search_finishes_early():
    controller = started(bowl, evo.Generational(6, 0.0), generations=200)
    after(controller)
    assert controller.state is State.FINISHED and controller.search.converged
    assert controller.search.generation < 100


def test_an_error_is_kept_and_run_goes_on():
    calls = []

    def objective(params):
        calls.append(params)
        return 1 / 0 if len(calls) == 3 else bowl(params)

    controller = started(objective)
    assert len(after(controller)) == 2
    assert controller.state is State.FAILED and isinstance(controller.error, ZeroDivisionError)
    assert len(after(controller, controller.run)) == len(WHOLE)
    assert controller.error is None


def test_results_are_reused_until_the_objective_changes():
    calls, shift = [], 0

    def objective(params):
        calls.append(params)
        return params["x"] + shift

    controller = started(objective)
    after(controller)
    after(controller, controller.run)
    assert len(calls) == len(WHOLE) + 1  # one trial was evaluated again, as a check
    reseeded(controller, 5)
    assert len(controller.memory.earlier) == 1
    shift = 100
    assert min(trial.error for trial in reseeded(controller, 4)) >= 100
    assert not controller.memory.earlier


def test_without_reuse_every_trial_is_evaluated():
    controller = started(gate := Gate(), reuse=False)
    after(controller)
    after(controller, controller.run)
    assert gate.calls == 2 * len(WHOLE)


def test_a_subclass_of_a_built_in_objective_is_called():
    class Penalised(evo.Playground):
        def __call__(self, params):
            return super().__call__(params)["error"] + 10

    controller = Controller()
    controller.start(Recipe(Problem.given(None, Penalised("moons")), evo.SteadyState(2), 1, 0))
    assert all(trial.error >= 10 for trial in after(controller))
    assert controller.state is State.FINISHED


def test_the_finished_search_can_be_sent_to_workers():
    controller = started(bowl)
    after(controller)
    assert pickle.loads(pickle.dumps(controller.search.evaluation)).function is bowl


def test_a_finished_curve_outlasts_a_restart_and_nudges_add_one_curve():
    controller = started(bowl)
    after(controller)
    after(controller, controller.stop)
    after(controller, controller.step)
    after(controller, controller.step)
    for press in range(14):
        reseeded(controller, 5 + press, nudged=press > 0)
    (kept,) = controller.memory.earlier.beside(controller.recipe)
    assert controller.memory.earlier.label(kept.recipe, controller.recipe) == "seed 4"
    assert kept.curves["trial"][1][-1] == min(trial.error for trial in WHOLE)
    assert len(kept.curves["trial"][0]) == len(WHOLE)


def test_a_search_pauses_when_its_audience_leaves_and_goes_on_when_it_returns():
    class Fickle(Audience):
        left = True

        def has_left(self):
            return self.left

    controller = started(bowl, audience=(audience := Fickle()))
    assert len(after(controller)) == 1 and controller.state is State.UNSEEN
    audience.left = False
    assert after(controller, controller.resume_if_unseen) == WHOLE


def test_trials_keep_their_folders_for_as_long_as_their_search_is_kept():
    folders = []

    def objective(params, trial):
        folders.append(trial.folder)
        return params["x"]

    controller = started(objective, evo.PopulationBased(3), generations=2)
    after(controller)
    kept = controller.search
    for seed in 5, 6, 7:
        reseeded(controller, seed)
    roots = {folder.parent for folder in folders if folder.exists()}
    assert roots == {kept.best.folder.parent, controller.search.best.folder.parent}


def test_memory_is_flat_over_200_runs(monkeypatch):
    monkeypatch.setattr(memory, "MOST_RESULTS", 100)
    controller, blocks = Controller(), []
    controller.start(Recipe(Problem.given(None, evo.toys.OneMax()), evo.SteadyState(), 5, 0))
    for seed in range(230):
        reseeded(controller, seed)
        if seed in (29, 229):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 200 * 30  # a search that was kept would cost 200 blocks
    assert not any(thread.name.startswith("evo_lib") for thread in threading.enumerate())


@pytest.mark.parametrize("torn", ["", '{"trial": 99, "gen'])
def test_a_journal_is_followed_as_it_grows(tmp_path, torn):
    follower, journal = Follower(), tmp_path / "run.jsonl"
    follower.follow(journal, None)
    assert follower.state is State.WAITING
    search = evo.Search(SPACE, bowl, evo.SteadyState(), 4, journal=journal)
    search.run(12, progress=False)
    follower.wait()
    assert follower.state is State.FOLLOWING and follower.search.history == WHOLE[:12]
    search.run(generations=8, progress=False)
    with journal.open("a") as file:
        file.write(torn)
    deadline = time.monotonic() + 60
    while follower.search.history != WHOLE and time.monotonic() < deadline:
        time.sleep(0.02)
    follower.close()
    assert follower.search.history == WHOLE and follower.error is None
