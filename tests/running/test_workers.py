import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client

import evo_lib as evo
from evo_lib import cores


def test_workers_change_nothing_but_speed(kind, space, bowl, cluster, spawned):
    def sleepy(params):
        time.sleep(os.urandom(1)[0] / 50_000)
        return bowl(params)

    def history(workers):
        search = evo.Search(space, sleepy, kind(population_size=4, children=3))
        return search.run(20, target=0.01, workers=workers).history

    expected = history(1)
    with ThreadPoolExecutor(2) as threads:
        for workers in threads, 2, spawned, cluster.get_executor(), cluster:
            assert history(workers) == expected


def test_a_number_means_threads_or_processes_with_a_share_of_the_cores(space):
    def objective(params):
        limit = os.environ.get("OMP_NUM_THREADS")
        return {"error": 1, "process": os.getpid(), "cores": cores.available(), "limit": limit}

    def frame():
        return evo.Search(space, objective, evo.RandomSearch()).run(6, workers=2).to_frame()

    share, processes = max(1, cores.total() // 2), frame()
    objective.releases_gil = True
    threads = frame()
    assert os.getpid() not in set(processes["process"])
    assert set(threads["process"]) == {os.getpid()}
    assert set(processes["cores"]) == set(threads["cores"]) == {share}
    assert set(processes["limit"]) == {str(share)}


def test_data_do_not_travel_with_every_trial(space, spawned, cluster, monkeypatch):
    for executor in spawned, cluster.get_executor():
        parcels = []

        def submit(call, key, parcel, *rest, parcels=parcels, submit=executor.submit):
            parcels.append(parcel)
            return submit(call, key, parcel, *rest)

        monkeypatch.setattr(executor, "submit", submit)
        search = evo.Search(space, lambda params: time.sleep(0.01) or 1, evo.RandomSearch())
        search.run(60, workers=executor)
        assert 1 <= sum(parcel is not None for parcel in parcels) <= 6


def dying_once(bowl, fatal, marker):
    def objective(params):
        if params == fatal and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), 9)
        return bowl(params)

    return objective


def test_a_dead_worker_is_a_clear_error_and_the_search_goes_on(space, bowl, tmp_path):
    whole = evo.Search(space, bowl, evo.Generational(6)).run(20).history
    objective = dying_once(bowl, whole[9].params, tmp_path / "died")
    search = evo.Search(space, objective, evo.Generational(6), journal=tmp_path / "run.jsonl")
    with pytest.raises(RuntimeError, match="A worker died"):
        search.run(20, workers=2)
    assert len(evo.Search.open(tmp_path / "run.jsonl").history) == len(search.history) >= 8
    assert search.run(20, workers=2).history == whole


def test_a_cluster_retries_the_trial_of_a_dead_worker(space, bowl, cluster, tmp_path):
    whole = evo.Search(space, bowl, evo.Generational(6)).run(12).history
    objective = dying_once(bowl, whole[9].params, tmp_path / "died")
    search = evo.Search(space, objective, evo.Generational(6))
    assert search.run(12, workers=cluster).history == whole
    assert (tmp_path / "died").exists()


def test_a_trial_that_kills_every_worker_of_a_cluster_is_named():
    def objective(params):
        return os._exit(1) if params["x"] == 1 else 1

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "set_as_default": False}
    settings |= {"threads_per_worker": 1, "scheduler_kwargs": {"allowed_failures": 0}}
    search = evo.Search({"x": range(3)}, objective, evo.RandomSearch())
    with Client(n_workers=1, **settings) as client, pytest.raises(RuntimeError) as caught:
        search.run(3, workers=client)
    assert caught.match(r"died.*'x': 1")
    # A new cluster, because Dask may not replace a worker that dies while it is being restarted.
    with Client(n_workers=1, **settings) as client:
        assert "1 failed" in search.run(3, workers=client, catch=Exception).status


def test_an_error_in_a_worker_names_the_params_and_keeps_the_trial_beside_it(space):
    first, second = evo.Search(space, strategy=evo.RandomSearch(2)).ask()
    fatal = first.params

    def objective(params):
        time.sleep(0.2 * (params != fatal))
        return 1 / (params != fatal)

    search = evo.Search(space, objective, evo.RandomSearch(2))
    with pytest.raises(ZeroDivisionError, match="called with"), ThreadPoolExecutor(2) as threads:
        search.run(9, workers=threads)
    assert [trial.genome for trial in search.history] == [second.genome]
    with pytest.raises(ZeroDivisionError, match="called with"):
        search.run(9, workers=2)


def test_idle_workers_are_pointed_out(space, bowl):
    with ThreadPoolExecutor(3) as threads, pytest.warns(UserWarning, match="children=3"):
        evo.Search(space, bowl, evo.SteadyState()).run(12, workers=threads)


def test_an_objective_that_cannot_travel_says_why(space):
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent to worker processes"):
        evo.Search(space, lambda params: lock.locked() + 1, evo.RandomSearch()).run(4, workers=2)
