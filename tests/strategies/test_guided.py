import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import evo_lib as evo
from evo_lib.strategies import surrogate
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


def test_the_start_covers_each_gene_and_leans_to_the_middle_of_a_number():
    search = run(WIDE, valley, 100, population_size=100)
    x, y, kind, _ = np.array(genomes(search)).T
    assert np.bincount(x // 100).tolist() == np.bincount(y // 100).tolist() == [25, 50, 25]
    assert np.bincount(kind).tolist() == [20] * 5


def test_children_record_how_they_were_bred():
    search = run(WIDE, valley, 30)
    for child in search.history[search.strategy.population_size :]:
        parents = [search.history[number] for number in child.parents]
        assert set(parents) <= set(search.populations[child.generation - 1])
        assert child.crossed == tuple(parents[d].genome[at] for at, d in enumerate(child.donors))
        assert child.note.startswith("the most promising of ")


def test_the_mutation_rate_is_obeyed_and_may_follow_a_schedule():
    space = evo.Space({name: list("abcdef") for name in "pqrstuvw"})
    search = run(space, lambda params: ord(params["p"]), 9, mutation_rate=lambda at: at % 2)
    mutated = [len(child.mutated) for child in search.history[5:]]
    assert mutated[1::2] == [0, 0]
    assert min(mutated[::2]) >= 4  # a gene that mutates twice can come back


@pytest.mark.parametrize("rate", [0, 1])
@pytest.mark.parametrize(("population_size", "children"), [(1, 1), (2, 7), (200, 1), (3, 120)])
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


def test_it_leaves_a_plateau():
    space = evo.Space({name: evo.Range(0, 1) for name in "abcde"})

    def lure(params):  # a faint slope leads away from the 2% of settings that work
        works = all(0.45 < params[name] < 0.72 for name in "abc")
        return 0.1 if works else 0.5 + 0.02 * params["a"] + 0.001 * params["d"]

    searches = [evo.Search(space, lure, seed=seed) for seed in range(20)]
    stuck = [one.run(100, target=0.1, progress=False).best.error > 0.1 for one in searches]
    assert sum(stuck) <= 5  # following the slope alone gives nearly 20


def test_it_is_patient_once_it_has_gained_much():
    assert {trial.origin for trial in run(WIDE, valley, 80).history} == {"start", "bred"}


TUNING = evo.Space(
    rate=evo.Range(1e-5, 1, log=True),
    width=evo.Range(8, 512, log=True, whole=True),
    optimizer=["sgd", "adam", "other"],
    momentum=evo.When(evo.Range(0, 1), optimizer="sgd"),
    beta=evo.When(evo.Range(0, 1), optimizer="adam"),
)


def tuning_error(params):
    own = abs(params["momentum"] - 0.8) if "momentum" in params else 0.5 + params.get("beta", 1)
    return abs(math.log10(params["rate"]) + 3) + abs(math.log(params["width"] / 100)) + own


@pytest.mark.parametrize("settings", [{}, {"lag": 8}])
def test_it_tunes_ranges_and_conditional_genes(settings):
    best = [run(TUNING, tuning_error, 70, seed, **settings).best for seed in range(3)]
    assert np.median([trial.error for trial in best]) < 0.2  # one random setting in 5,000


def test_it_finds_the_edge_of_a_constraint_without_fill_ins():
    space = evo.Space(x=evo.Range(0, 1), y=evo.Range(0, 1)).where(lambda p: p["x"] + p["y"] < 0.5)
    search = run(space, lambda params: 1 - 16 * params["x"] * params["y"], 40)
    assert 0 < search.best.error < 0.03
    assert "fill-in" not in {trial.origin for trial in search.history}


def test_a_child_differs_from_those_that_are_pending():
    evolution = evo.Evolution(evo.Space(x=evo.Range(0, 1)), evo.Guided())
    children = evolution.breed()
    for child in children:
        child.finish(abs(child.params["x"] - 0.5))
    evolution.advance(children)

    def next_genome():
        return next(evolution.strategy.breed(evolution, np.random.default_rng(0))).genome

    alone = next_genome()
    evolution.pending = [alone]
    assert abs(next_genome()[0] - alone[0]) > 0.02 * evolution.space.sizes[0]


def test_it_learns_to_avoid_failures():
    def fragile(params):
        return math.nan if params["x"] < 150 or params["y"] > 150 else valley(params)

    later = [trial for seed in range(8) for trial in run(WIDE, fragile, 40, seed).history[20:]]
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
    assert [len(model.rows) for model in fitted] == [surrogate.BEST + surrogate.LATEST]


def test_blas_threads_neither_matter_nor_change():
    def tied(params):  # ties leave the choice to the last digits
        return valley(params) // 50

    with threadpool_limits(1):
        expected = genomes(run(WIDE, tied, 120))
    with threadpool_limits(4):
        assert genomes(run(WIDE, tied, 120)) == expected
    before = threadpool_info()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: genomes(run(WIDE, tied, 120)), range(2))) == [expected] * 2
    assert threadpool_info() == before


def test_a_maximized_accuracy_is_searched_as_its_error_is():
    space = evo.Space(x=range(64), y=range(64))

    def accuracy(params):
        return 1 - (abs(params["x"] - 20) + abs(params["y"] - 45) + 1) / 512

    by_score = evo.Search(space, evo.maximize(accuracy)).run(70)
    by_error = evo.Search(space, lambda params: 1 - accuracy(params)).run(70)
    for search in by_score, by_error:
        assert search.best.params == {"x": 20, "y": 45}
        assert "random" not in {trial.origin for trial in search.history}
