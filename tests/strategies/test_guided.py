import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import evo_lib as evo
from evo_lib.strategies import guided
from evo_lib.strategies.surrogate import Surrogate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

WIDE = evo.Space(x=range(300), y=range(300), kind=list("abcde"), fixed=[1])


def valley(params):
    return math.hypot(params["x"] - 211, params["y"] - 70) + 40 * (params["kind"] != "c")


def run(space, objective, budget, seed=0, start=None, journal=None, **settings):
    search = evo.Search(
        space, objective, evo.Guided(**settings), seed, start=start, journal=journal
    )
    return search.run(budget, progress=False)


def genomes(search):
    return [trial.genome for trial in search.history]


@pytest.mark.parametrize("children", [1, 4])
def test_it_homes_in_on_genes_with_hundreds_of_values(children):
    # One random setting in 1,400 is this good.
    errors = [run(WIDE, valley, 50, seed, children=children).best.error for seed in range(5)]
    assert np.median(errors) < 10


def test_it_beats_random_search_with_half_the_trials_on_real_training():
    landscape = evo.people_landscape()

    def mean_log_rank(strategy, budget):
        searches = (evo.Search(landscape.space, landscape, strategy, seed) for seed in range(20))
        errors = [search.run(budget, progress=False).best.error for search in searches]
        return np.log([landscape.rank(error) for error in errors]).mean()

    assert mean_log_rank(evo.Guided(), 40) < mean_log_rank(evo.RandomSearch(), 80)


def test_it_climbs_a_hundred_binary_genes():
    space = evo.Space({f"bit{at}": [0, 1] for at in range(100)})
    assert run(space, lambda params: sum(params.values()), 150).best.error < 15  # chance gives 37


def test_it_works_with_hundreds_of_unordered_values():
    space = evo.Space(name=[f"n{at}" for at in range(400)], x=range(30))
    search = run(space, lambda params: abs(params["x"] - 20) + int(params["name"][1:]) / 400, 50)
    assert search.best.error < 0.3


def test_the_start_covers_each_gene_evenly():
    search = run(WIDE, valley, 10, population_size=10)
    x, y, kind, _ = np.array(genomes(search)).T
    assert sorted(x // 30) == sorted(y // 30) == list(range(10))
    assert np.bincount(kind).tolist() == [2] * 5


def test_children_record_how_they_were_bred():
    search = run(WIDE, valley, 30)
    for child in search.history[search.strategy.population_size :]:
        parents = [search.history[number] for number in child.parents]
        assert set(parents) <= set(search.populations[child.generation - 1])
        assert child.crossed == tuple(parents[d].genome[at] for at, d in enumerate(child.donors))
        assert child.note.startswith("the most promising of ")


def test_the_mutation_rate_is_obeyed_and_may_follow_a_schedule():
    space = evo.Space({name: list("abcdef") for name in "pqrstuvw"})
    search = run(space, lambda params: ord(params["p"]), 15, mutation_rate=lambda at: at % 2)
    for child in search.history[search.strategy.population_size :]:
        assert len(child.mutated) == 8 * (child.generation % 2)


@pytest.mark.parametrize("rate", [0, 1])
@pytest.mark.parametrize(("population_size", "children"), [(1, 1), (2, 7), (200, 1), (3, 400)])
def test_every_setting_works(population_size, children, rate):
    budget = population_size + max(children, 10)
    settings = {"population_size": population_size, "children": children, "mutation_rate": rate}
    assert len(set(genomes(run(WIDE, valley, budget, **settings)))) == budget


@pytest.mark.parametrize("rate", [-0.1, 1.5, "0.1", True, math.nan, [0.1], lambda at: 2])
def test_a_bad_mutation_rate_is_named(rate):
    with pytest.raises((TypeError, ValueError), match="mutation_rate must be"):
        evo.Guided(mutation_rate=rate)


@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**1000])
def test_the_size_of_the_errors_does_not_matter(scale):
    scaled = run(WIDE, lambda params: scale * (valley(params) - 100), 30)
    assert genomes(scaled) == genomes(run(WIDE, lambda params: valley(params) - 100, 30))


@pytest.mark.parametrize("error", [0, -3.5, math.nan, 10**30])
def test_it_keeps_exploring_when_all_errors_are_equal(error):
    x, y, kind, _ = np.array(genomes(run(WIDE, lambda params: error, 40))).T
    assert len(set(zip(x // 100, y // 100, strict=True))) >= 8
    assert len(set(kind)) == 5


def test_it_learns_to_avoid_failures():
    def fragile(params):
        return math.nan if params["x"] < 150 or params["y"] > 150 else valley(params)

    later = [trial for seed in range(3) for trial in run(WIDE, fragile, 40, seed).history[20:]]
    assert np.mean([trial.failed for trial in later]) < 0.25  # by chance, 0.75


@pytest.mark.parametrize("children", [1, 16])
def test_it_uses_up_a_space_to_the_last_setting(children):
    space = evo.Space({name: range(3) for name in "abcd"} | {"e": [0, 1]})
    search = run(space, lambda params: sum(params.values()), 500, children=children)
    assert sorted(genomes(search)) == list(space.genomes())


def test_it_learns_from_more_carried_trials_than_the_population_holds():
    earlier = evo.Search(WIDE, valley, evo.RandomSearch()).run(300, progress=False)
    assert run(WIDE, valley, 315, start=earlier).best.error < earlier.best.error / 2


@pytest.mark.parametrize("children", [1, 3])
def test_a_resumed_search_is_the_unbroken_one_and_fits_once(children, tmp_path, monkeypatch):
    unbroken, journal = run(WIDE, valley, 150, children=children), tmp_path / "run.jsonl"
    for budget in (9, 23, 145):
        run(WIDE, valley, budget, journal=journal, children=children)
    fitted, fit = [], Surrogate.fit
    monkeypatch.setattr(Surrogate, "fit", lambda self: fitted.append(self) or fit(self))
    assert run(WIDE, valley, 150, journal=journal, children=children).history == unbroken.history
    assert [len(model.rows) for model in fitted] == [guided.BEST + guided.LATEST]


def test_blas_threads_neither_matter_nor_change():
    def tied(params):  # ties leave the choice to the last digits
        return valley(params) // 50

    with threadpool_limits(1):
        expected = genomes(run(WIDE, tied, 120))
    with threadpool_limits(4), ThreadPoolExecutor(2) as pool:
        before = threadpool_info()
        assert list(pool.map(lambda _: genomes(run(WIDE, tied, 120)), range(2))) == [expected] * 2
        assert threadpool_info() == before
