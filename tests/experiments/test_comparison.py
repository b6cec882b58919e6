import itertools
import math
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from scipy import stats

import evo_lib as evo
from evo_lib import cores, stopping
from evo_lib.experiments import jobs
from evo_lib.experiments.significance import holm, rank_sum, signed_rank

TOY = evo.toys.OneMax(12)
PAIR = {"random": evo.RandomSearch(), "climb": evo.HillClimb()}
INF = math.inf


@pytest.fixture(scope="module")
def result():
    return evo.compare(TOY.space, TOY, PAIR, seeds=12, budget=60)


def with_curves(result, **curves):
    return evo.Comparison.of(curves, target=result.target)


def test_each_curve_is_the_search_that_its_seed_gives(result):
    frame = result.to_frame()
    assert len(frame) == 2 * 12 * 60
    for name, seed in ("random", 3), ("climb", 11):
        search = evo.Search(TOY.space, TOY, PAIR[name], seed).run(60)
        rows = frame[(frame.strategy == name) & (frame.seed == seed)]
        assert list(rows.best_error) == list(search.to_frame().best_error)
        assert list(rows.trials) == list(range(1, 61))


def test_a_real_difference_is_found(result):
    assert result.verdict == (
        "At the 5% level, climb beats random. "
        "Median number of zeros after 60 trials: 0 for climb, 2 for random."
    )
    assert (result.optimum, result.target, result.label) == (0, 0, TOY.label)
    assert result.tests().loc[0, ["wins", "ties", "losses"]].sum() == 12


def test_summary_counts_the_runs_that_never_arrive(result):
    made = with_curves(result, a=[[3, 0, 0], [INF, 2, 0], [1, 1, 1]], b=[[INF] * 3] * 2 + [[0] * 3])
    summary = made.summary().set_index("strategy")
    assert list(summary.loc["a"]) == [0, 0, 0.5, pytest.approx(2 / 3), 3]
    assert list(summary.loc["b"]) == [INF, INF, INF, pytest.approx(1 / 3), INF]
    assert list(made.summary(target=2).trials_to_target) == [2, INF]
    assert list(made.band("a")[1]) == [3, 1, 0]
    assert "Too few runs" in made.verdict


def test_rounding_noise_is_no_difference(result):
    made = with_curves(result, a=[[1 - 0.955]] * 12, b=[[0.045]] * 12)
    assert list(made.summary(target=0.045).success_rate) == [1, 1]
    assert made.tests().loc[0, ["ties", "p"]].tolist() == [12 * 12, 1]
    assert evo.Landscape({"x": [0, 1]}, {"error": [1 - 0.955, 0.045]}).rank(1 - 0.955) == 1


def test_signed_rank_is_exact_with_ties_zeros_and_failures():
    rng = np.random.default_rng(0)
    for _ in range(10):
        first, second = rng.choice([0, 1, 2, 4, 99], (2, 9))
        differences = np.where(
            abs(first - second) > 50, 99 * np.sign(first - second), first - second
        )
        signed = np.zeros(9)
        unequal = differences != 0
        signed[unequal] = np.sign(differences[unequal]) * stats.rankdata(abs(differences[unequal]))
        exact = stats.permutation_test([signed], np.sum, permutation_type="samples").pvalue
        failing = (np.where(errors == 99, INF, errors) for errors in (first, second))
        assert signed_rank(*failing)[1] == pytest.approx(exact)
    for size, method in (40, "exact"), (400, "asymptotic"):
        first, second = rng.normal(size=(2, size))
        expected = stats.wilcoxon(first, second, method=method).pvalue
        assert signed_rank(first, second)[1] == pytest.approx(expected)


def test_holm_matches_the_textbook():
    assert list(holm([0.04, 0.01, 0.03, 0.5], 4)) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize("paired", [True, False])
def test_copies_of_one_strategy_differ_no_more_often_than_the_level_allows(paired):
    pool = evo.compare(TOY.space, TOY, [evo.SteadyState(4)], seeds=300, budget=12, workers=1)
    rng, [finals], repeats = np.random.default_rng(0), pool.finals.values(), 400
    test = signed_rank if paired else rank_sum
    for copies in 2, 3:
        claims = 0
        for _ in range(repeats):
            groups = rng.permutation(finals)[: 20 * copies].reshape(copies, 20)
            p_values = [test(*pair)[1] for pair in itertools.combinations(groups, 2)]
            claims += holm(p_values, len(p_values)).min() <= 0.05
        assert 0 < claims <= stats.binom.ppf(0.99, repeats, 0.05)


def test_few_unpaired_runs_with_ties_claim_no_more_than_counting_does():
    assert rank_sum([0, 0, 0], [1, 1, 1]) == (-4.5, pytest.approx(2 / 20))


def test_a_used_up_space_ends_in_a_tie():
    toy = evo.toys.OneMax(3)
    result = evo.compare(toy.space, toy, PAIR, seeds=8, budget=20)
    assert all(
        curves.shape == (8, 20) and not curves[:, 7:].any() for curves in result.curves.values()
    )
    assert result.tests().loc[0, ["ties", "p"]].tolist() == [8, 1]
    assert "No detectable difference" in result.verdict
    assert "uses up the space" in result.verdict


def test_searches_in_which_every_trial_fails():
    result = evo.compare(TOY.space, lambda params: math.nan, PAIR, seeds=8, budget=5)
    assert list(result.summary().success_rate) == [0, 0]
    assert "In 16 of 16 searches no trial succeeded" in result._repr_html_()
    assert "No evolution took place" not in result.verdict  # nobody expects it of random search


def test_a_narrowed_space_has_its_own_optimum():
    toy = evo.toys.OneMax(8)
    space, landscape = toy.space.narrow(bit_0=[0]), evo.Landscape.record(toy.space, toy)
    recorded = evo.compare(space, landscape, PAIR, seeds=3, budget=128)
    assert (recorded.optimum, recorded.label) == (1, "recorded number of zeros")
    assert list(recorded.summary().median_rank) == [1, 1]
    assert evo.compare(space, toy, PAIR, seeds=1, budget=2).optimum is None


def test_names_and_labels_stay_text():
    def objective(params):
        return TOY(params)

    objective.label = "<i>"
    result = evo.compare(TOY.space, objective, {"<script>": evo.Generational()}, seeds=2, budget=5)
    assert "<script>" in repr(result)
    assert "No evolution took place for &lt;script&gt;" in result._repr_html_()
    assert "<script>" not in result._repr_html_() and "<i>" not in result._repr_html_()


def test_listed_strategies_and_seeds():
    strategies = [evo.SteadyState(4), evo.RandomSearch(), evo.SteadyState(6)]
    result = evo.compare(TOY.space, TOY, strategies, seeds=[7, 3], budget=5)
    assert list(result.curves) == ["SteadyState 1", "RandomSearch", "SteadyState 2"]
    assert list(result.to_frame().seed.unique()) == [7, 3]


@pytest.mark.filterwarnings("error")
def test_one_strategy_has_tables_and_no_test():
    alone = evo.Comparison.of({"a": [[2, 1], [4, 3]]})
    assert alone.verdict == "Median error after 2 trials: 2 for a."
    assert alone.tests().empty and alone.tests().columns[-1] == "verdict"
    rows = alone.to_frame()[["run", "trials", "best_error"]]
    assert rows.to_numpy().tolist() == [[0, 1, 2], [0, 2, 1], [1, 1, 4], [1, 2, 3]]


def test_a_sweep_is_a_comparison_of_its_cells():
    settings = {"population_size": [30, 2], "mutation_rate": [None, 1.0]}
    sweep = evo.sweep(TOY.space, TOY, evo.SteadyState(), seeds=12, budget=50, **settings)
    cell = evo.compare(TOY.space, TOY, [evo.SteadyState(30, None)], seeds=12, budget=50)
    rows = sweep.to_frame().query("population_size == 30 and mutation_rate == 'None'")
    assert list(rows.best_error) == list(cell.to_frame().best_error)
    assert sweep.settings == ("population_size", "mutation_rate")
    assert sweep.best == {"population_size": 2, "mutation_rate": None}
    assert "population_size=2, mutation_rate=None" in sweep._repr_html_()
    tests = sweep.tests()
    assert (len(sweep.summary()), len(tests)) == (4, 3)
    assert tests.p_corrected.min() == 6 * tests.p.min()  # the leader was picked from all 6 pairs


@pytest.fixture(params=["processes", "threads", "dask"])
def workers(request):
    if request.param == "processes":
        yield 2
    elif request.param == "threads":
        with ThreadPoolExecutor(2) as executor:
            yield executor
    else:
        from distributed import Client

        local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
        with Client(n_workers=2, threads_per_worker=1, processes=False, **local) as client:
            yield client


def test_workers_change_no_result(workers, result):
    spread = evo.compare(TOY.space, TOY, PAIR, seeds=12, budget=60, workers=workers)
    assert spread.to_frame().equals(result.to_frame())
    toy = evo.toys.Rastrigin(2)
    one, many = (evo.Landscape.record(toy.space, toy, workers=each) for each in (1, workers))
    assert one.fingerprint == many.fingerprint


def test_trials_folders_outlast_the_workers_and_end_with_python(tmp_path):
    script = """
import evo_lib as evo, loky
def objective(params, trial):
    (trial.folder / "weights").write_text(str(trial.number))
    return params["rate"]
pair = [evo.PopulationBased(4), evo.PopulationBased(3)]
with loky.ProcessPoolExecutor(2) as pool:
    result = evo.compare({"rate": evo.Range(0, 1)}, objective, pair, 2, 12, workers=pool)
winners = [search.best for searches in result.searches.values() for search in searches]
assert len({winner.folder for winner in winners}) == 4
assert all((winner.folder / "weights").read_text() == str(winner.number) for winner in winners)
evo.compare({"rate": evo.Range(0, 1)}, objective, pair, 2, 12, workers=2)
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert not list(tmp_path.glob("evo_lib-*"))


def test_by_default_only_long_work_that_can_travel_is_spread(monkeypatch):
    lock = threading.Lock()  # which cannot be sent to a process

    def places(releases_gil):
        batch = jobs.Batch(lambda job: (job, lock and threading.get_ident()), releases_gil)
        results = {}
        arguments = batch, range(300), results.__setitem__, None, "job", False
        cores.call_with(2, jobs.run_jobs, *arguments)
        assert sorted(results) == list(range(300))
        assert all(job == result[0] for job, result in results.items())
        return {place for _, place in results.values()}

    assert places(releases_gil=True) == {threading.get_ident()}
    monkeypatch.setattr(jobs, "TRIAL_PERIOD", -1)
    monkeypatch.setattr(jobs, "WORTH_SPREADING", -1)
    assert len(places(releases_gil=True)) > 1
    assert places(releases_gil=False) == {threading.get_ident()}


def test_by_default_ones_own_objective_keeps_what_was_set_inside_a_library(monkeypatch):
    def objective(params):
        return sklearn.get_config()["working_memory"]

    monkeypatch.setattr(jobs, "TRIAL_PERIOD", -1)
    monkeypatch.setattr(jobs, "WORTH_SPREADING", -1)
    space = {"x": range(5)}
    with sklearn.config_context(working_memory=7):
        result = cores.call_with(2, evo.compare, space, objective, [evo.HillClimb()], 4, 2)
        landscape = cores.call_with(2, evo.Landscape.record, space, objective)
    assert {*result.finals["HillClimb"], *landscape.errors} == {7}


def test_a_comparison_can_be_stopped():
    calls = []
    with pytest.raises(stopping.Stopped), stopping.stop_when(lambda: len(calls) >= 7):
        evo.compare(TOY.space, lambda params: calls.append(params) or 1.0, PAIR)
    assert len(calls) == 7


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "space": [None, [1]],
        "objective": [None, "error"],
        "strategies": [None, {}, evo.HillClimb(), [evo.HillClimb], {1: evo.HillClimb()}],
        "seeds": [0, 2.5, "30", [], [1, 1], [-1], 10**12, range(10**12), np.array(3)],
        "budget": [0, None, 10**12],
        "target": ["low", math.nan],
        "workers": [0, "two", 10**6],
        "progress": ["no"],
        "journal": [3, __file__],
    }.items(),
)
def test_bad_arguments_are_named_before_any_work(name, values):
    for value in values:
        arguments = {"space": TOY.space, "objective": pytest.fail, "strategies": PAIR, name: value}
        with pytest.raises((TypeError, ValueError, OSError), match=name):
            evo.compare(**arguments)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "Name the settings"),
        ({"population": [4]}, "Did you mean 'population_size'"),
        ({"population_size": 4}, "population_size"),
        ({"mutation_rate": evo.Range(0, 1)}, "mutation_rate must be a list"),
        ({"population_size": []}, "population_size"),
        ({"mutation_rate": [0.5, 2]}, "mutation_rate"),
        ({"population_size": range(1, 999), "children": range(1, 999)}, "combinations"),
        ({"strategy": evo.SteadyState, "children": [1]}, "strategy"),
    ],
)
def test_bad_sweeps_are_named_before_any_work(settings, named):
    with pytest.raises((TypeError, ValueError), match=named):
        evo.sweep(TOY.space, pytest.fail, **{"strategy": evo.SteadyState(), **settings})


def test_bad_questions_are_named(result):
    for method, value, named in (
        ("band", "clim", "climb"),
        ("tests", 5, "level"),
        ("summary", "0", "target"),
    ):
        with pytest.raises((TypeError, ValueError), match=named):
            getattr(result, method)(value)
