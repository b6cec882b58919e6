"""With lag, workers need not wait for each other, and still no result depends on their timing."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evo_lib as evo


def lagging(kind, space, objective=None, **settings):
    return evo.Search(space, objective, kind(population_size=4, children=3, lag=5), **settings)


def test_ask_gives_more_trials_while_others_are_open():
    search = evo.Search({"x": range(999)}, strategy=evo.SteadyState(4, lag=6))
    slow, *others = search.ask()
    assert len(others) == 9
    for trial in others:
        search.tell(trial, trial.params["x"])
    assert search.ask() == [slow]
    search.tell(slow, 1)
    assert [trial.number for trial in search.ask()] == list(range(10, 17))


def test_results_in_any_order_and_restarts_give_the_same_history(kind, space, bowl, tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "run.jsonl"
    search = lagging(kind, space, journal=path)
    while due := [trial for trial in search.ask() if trial.number < 40]:
        if rng.random() < 0.3:
            search = lagging(kind, space, journal=path)
        trial = due[rng.integers(len(due))]
        search.tell(trial, bowl(trial.params))
    whole = lagging(kind, space, bowl).run(40)
    assert search.history == whole.history == evo.Search.open(path).history
    assert search.populations[: whole.generation] == whole.populations


@pytest.mark.parametrize("limit", [{"target": 0.02}, {"stall": 12}, {"generations": 9}])
def test_limits_stop_at_the_same_trial_for_any_workers(kind, space, bowl, limit):

    def sleepy(params):
        time.sleep(os.urandom(1)[0] / 100_000)
        return bowl(params)

    with ThreadPoolExecutor(6) as threads:
        search = lagging(kind, space, sleepy).run(60, workers=threads, **limit)
    whole = lagging(kind, space, bowl).run(60, **limit)
    assert (search.history, search.status) == (whole.history, whole.status)


def test_a_strategy_sees_only_the_genomes_of_the_latest_trials(space, bowl):
    views = []

    class Watcher(evo.RandomSearch):
        def breed(self, search, rng):
            views.append((len(search.history), list(search.pending)))
            return super().breed(search, rng)

    search = evo.Search(space, bowl, Watcher(4, children=1, lag=3)).run(20)
    assert views[-1] == (16, [trial.genome for trial in search.history[16:19]])
