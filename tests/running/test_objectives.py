"""The forms that an objective can have, and trials that go wrong."""

import os
import pickle
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from matplotlib.figure import Figure

import evo_lib as evo

SPACE = evo.Space(x=range(10))


def search(objective, **settings):
    return evo.Search(SPACE, objective, evo.RandomSearch(), **settings)


@pytest.mark.parametrize("form", ["number", "dict", "curve"])
def test_maximize_finds_and_shows_the_highest_score(form, tmp_path):
    def accuracy(params):
        score = params["x"] / 10
        return {"number": score, "dict": {"score": score}, "curve": iter([0, score])}[form]

    found = search(evo.maximize(accuracy), journal=tmp_path / "run.jsonl").run(10)
    for record in found, evo.Search.open(tmp_path / "run.jsonl"):
        assert (record.best.params, record.best.score) == ({"x": 9}, 0.9)
        assert record.to_frame()["best_score"].iloc[-1] == record.to_frame()["score"].max() == 0.9
        assert "Best score: 0.9" in repr(record)
    assert list(found.retest(2, 2)["mean_score"]) == [0.9, 0.8]
    climbed = evo.Search(SPACE, evo.maximize(accuracy), evo.HillClimb(), seed=2).run(10, target=0.8)
    assert climbed.best.score >= 0.8 > climbed.history[-2].score
    with pytest.raises(ValueError, match="maximize"):
        search(accuracy, journal=tmp_path / "run.jsonl", check_objective=False)


@pytest.mark.parametrize("wrap", [lambda objective: objective, evo.maximize])
def test_what_an_objective_returns_after_its_curve_is_the_result(wrap):
    def objective(params):
        yield from (3, 2)
        return 100

    found = search(wrap(objective)).run(1)
    assert found.traits.shown(found.best.error) == 100
    assert [found.traits.shown(error) for error in found.best.curve] == [3, 2]
    assert f"{found.traits.result}=100" in repr(found.best)


def test_a_metric_that_has_no_plain_python_type_is_kept():
    found = search(lambda params: {"error": 1, "sum": np.longdouble(2)}).run(1)
    assert found.best.metrics["sum"] == 2


def test_a_strategy_without_brackets_and_swapped_arguments_are_named():
    with pytest.raises(TypeError, match=r"mean Generational\(\)"):
        evo.Search(SPACE, len, evo.Generational)
    with pytest.raises(TypeError, match="space must be a Space"):
        evo.Search(len, SPACE)


def test_a_search_with_a_journal_can_be_pickled(tmp_path):
    found = search(len, journal=tmp_path / "run.jsonl").run(3)
    assert len(pickle.loads(pickle.dumps(found)).run(5).history) == 5
    assert len(evo.Search.open(tmp_path / "run.jsonl").history) == 5


def test_only_an_argument_named_trial_without_a_default_gets_the_trial():
    assert search(lambda params, trial=None: int(trial is None)).run(1).best.error == 1
    assert search(lambda params, *, trial: trial.number + 5).run(1).best.error == 5
    assert search(evo.maximize(lambda params, trial: trial.number)).run(3).best.score == 2


def test_seeds_differ_between_trials_searches_and_retests():
    def seeds(seed):
        found = search(lambda params, trial: trial.seed, seed=seed).run(10)
        assert [trial.error for trial in found.history] == [trial.seed for trial in found.history]
        found.retest(1, 3)
        return {trial.seed for trial in found.history} | {
            *found.retests[found.best.number].values()
        }

    assert seeds(0) == seeds(0)
    assert len(seeds(0) | seeds(1)) == 26


def test_folders_lie_beside_the_journal_start_empty_and_move_with_it(tmp_path):
    crashes = [KeyboardInterrupt]

    def objective(params, trial):
        assert not list(trial.folder.iterdir())
        assert trial.parent_folder is None
        (trial.folder / "weights").write_text(str(params["x"]))
        if trial.number == 3 and crashes:
            raise crashes.pop()
        return params["x"]

    with pytest.raises(KeyboardInterrupt):
        search(objective, journal=tmp_path / "here" / "run.jsonl").run(10)
    shutil.move(tmp_path / "here", tmp_path / "there")
    resumed = search(objective, journal=tmp_path / "there" / "run.jsonl").run(10)
    for trial in resumed.history:
        assert trial.folder == tmp_path / "there" / "run.jsonl.trials" / str(trial.number)
        assert (trial.folder / "weights").read_text() == str(trial.params["x"])
    assert evo.Search.open(tmp_path / "there" / "run.jsonl").best.folder == resumed.best.folder
    assert (search(objective).run(3).best.folder / "weights").exists()


def learner(params):
    for epoch in range(1, 13):
        yield {"error": params["x"] / 100 + 1 / epoch, "epoch": epoch}


def test_a_curve_is_recorded_and_its_last_value_is_the_result(tmp_path):
    best = search(learner, journal=tmp_path / "run.jsonl").run(10).best
    assert best.curve == tuple(1 / epoch for epoch in range(1, 13))
    assert best.metrics == {"error": 1 / 12, "epoch": 12}
    assert evo.Search.open(tmp_path / "run.jsonl").best == best


def test_stopped_trials_never_win_and_stop_alike_for_any_workers_and_restarts(tmp_path):
    def stopping(**settings):
        strategy = evo.SteadyState(8, lag=3)
        return evo.Search({"x": range(200)}, learner, strategy, stop_early=True, **settings)

    whole = stopping().run(60)
    stopped = [trial for trial in whole.history if trial.stopped]
    assert len(stopped) > 10
    assert all(len(trial.curve) < 12 for trial in stopped)
    assert len(whole.best.curve) == 12
    assert "stopped early" in whole.status
    stopping(journal=tmp_path / "run.jsonl").run(33)
    with ThreadPoolExecutor(4) as threads:
        resumed = stopping(journal=tmp_path / "run.jsonl").run(60, workers=threads)
    assert resumed.history == whole.history
    with pytest.raises(TypeError, match="yields"):
        search(lambda params: 1, stop_early=True).run(1, catch=Exception)


def too_large(params):
    if params["x"] > 6:
        raise MemoryError("tried to allocate 80 GiB")
    return params["x"]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_caught_exception_is_a_failed_trial_that_is_not_run_again(workers, tmp_path):
    journal = tmp_path / "run.jsonl"
    with pytest.raises(MemoryError, match="catch=MemoryError"):
        search(too_large, journal=journal).run(10, workers=workers, catch=KeyError)
    search(too_large, journal=journal).run(10, workers=workers, catch=(KeyError, MemoryError))
    resumed = search(too_large, journal=journal).run(10)
    messages = [trial.message for trial in resumed.history if trial.failed]
    assert messages == ["MemoryError: tried to allocate 80 GiB"] * 3
    assert "80 GiB" in resumed.status


def test_a_trial_that_kills_its_worker_fails_alone():
    def objective(params):
        return os._exit(1) if params["x"] == 4 else time.sleep(0.02) or 1

    with pytest.raises(RuntimeError, match=r"(?s)died.*'x': 4.*catch=Exception"):
        search(objective).run(10, workers=2, catch=MemoryError)
    found = search(objective).run(10, workers=2, catch=Exception)
    assert [trial.params for trial in found.history if trial.failed] == [{"x": 4}]
    assert len(found.history) == 10


@pytest.mark.parametrize("place", ["processes", "threads"])
def test_a_trial_that_takes_too_long_fails_alone(place):
    def objective(params):
        while params["x"] == 4:
            time.sleep(0.01)
            if place == "threads":
                yield 1  # a thread cannot be killed, so it ends between two epochs
        yield 1

    objective.releases_gil = place == "threads"
    found = search(objective).run(10, timeout=1)
    (failed,) = [trial for trial in found.history if trial.failed]
    assert (failed.params, len(found.history)) == ({"x": 4}, 10)
    assert "1 s" in failed.message


def test_times_are_those_of_the_clock_and_leave_out_pauses(tmp_path, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def objective(params):
        now[0] += 2
        return 1

    search(objective, journal=tmp_path / "run.jsonl").run(2, progress=False)
    now[0] += 500
    search(objective, journal=tmp_path / "run.jsonl").run(3, progress=False)
    times = [(one.started, one.ended) for one in evo.Search.open(tmp_path / "run.jsonl").history]
    assert times == [(0, 2), (2, 4), (4, 6)]


def test_editing_an_asked_trial_does_not_spoil_the_record():
    asking = evo.Search({"layers": [[8], [8, 8]]})
    for trial in asking.ask():
        asking.tell(trial, trial.params.pop("layers").pop())
        assert trial.error == 8
    assert sorted(trial.params["layers"] for trial in asking.history) == [[8], [8, 8]]


def test_rounding_is_no_improvement():
    errors = (1 - 1e-14 * step for step in range(1000))
    climb = evo.Search({"x": range(1000)}, lambda params: next(errors), evo.HillClimb())
    assert len(climb.run(200, stall=10).history) == 11


def test_a_maximized_search_is_told_scores():
    objective = evo.maximize(lambda params: params["x"])
    asking = search(objective)
    for trial in asking.ask():
        x = trial.params["x"]
        asking.tell(trial, [x, {"score": x}, objective(trial.params)][x % 3])
    assert [trial.score for trial in asking.finalists(10)] == list(range(9, -1, -1))


def test_a_score_among_several_goals_is_maximized():
    objective = evo.maximize(lambda params: {"score": min(params["x"], 6), "size": params["x"]})
    found = evo.Search(SPACE, objective, evo.NSGA2(goals=["score", "size"])).run(10)
    assert sorted(trial.params["x"] for trial in found.front) == list(range(7))
    front = evo.plots.pareto(found, ax=Figure().subplots()).lines[1]
    assert list(front.get_ydata()) == list(range(7))


def test_retests_carry_over_with_their_trials(tmp_path):
    def noisy(params, trial):
        return params["x"] + 10 * (trial.seed % 2)

    earlier = search(noisy).run(10)
    earlier.retest(10, 4)
    assert earlier.best.error != earlier.lowest_error
    later = search(noisy, start=earlier, seed=5, journal=tmp_path / "run.jsonl")
    for record in later, evo.Search.open(tmp_path / "run.jsonl"):
        assert (record.best.params, record.best.error) == (earlier.best.params, earlier.best.error)
    with pytest.raises(TypeError, match="create it again"):
        record.run(20)
