"""The bare loop, and the textbook dynamics that keeping repeats gives."""

import numpy as np
import pytest

import evo_lib as evo

ONE_MAX = evo.toys.OneMax(30)


def test_the_bare_loop_gives_the_trials_of_a_search(kind, space, bowl):
    evolution = evo.Evolution(space, kind(population_size=6), seed=3)
    for _ in range(6):
        children = evolution.breed()
        for child in children:
            child.finish(bowl(child.params))
        evolution.advance(children)
    search = evo.Search(space, bowl, kind(population_size=6), seed=3).run(generations=5)
    assert (evolution.history, evolution.populations) == (search.history, search.populations)
    assert evolution.best == search.best


def test_a_kept_repeat_costs_no_trial_and_has_the_known_error(space, bowl):
    calls = []
    strategy = evo.Generational(10, 0.1)
    search = evo.Search(space, lambda p: calls.append(p) or bowl(p), strategy).run(generations=9)
    assert len(calls) == len(search.history) < 60
    for generation in range(1, 10):
        brood = search.brood(generation)
        assert len(brood) == len(search.populations[generation]) == 10
        for child in brood:
            assert (child.generation, child.refused) == (generation, ())
            assert child.genome == search.history[child.number].genome
            assert child.error == bowl(child.params)["error"]


@pytest.mark.parametrize("seed", range(5))
def test_without_mutation_one_max_stalls_and_says_so(seed):
    search = evo.Search(ONE_MAX.space, ONE_MAX, evo.Generational(10, 0), seed).run(5000)
    assert search.best.error > 0
    assert search.converged
    assert "converged" in search.status
    assert "fill-in" not in set(search.to_frame()["origin"])
    assert search.ask() == []


@pytest.mark.parametrize("selection", ["tournament", "roulette", "rank"])
def test_selection_alone_ends_in_one_genome(selection):
    strategy = evo.Generational(20, 0, crossover="none", selection=selection, elites=0)
    search = evo.Search(ONE_MAX.space, ONE_MAX, strategy).run(1000)
    assert len(search.history) == 20
    assert len({member.genome for member in search.population}) == 1
    assert "no evolution" not in search.status


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
@pytest.mark.parametrize(("mutation", "changing"), [("redraw", 0.5), ("neighbour_step", 1)])
def test_measured_flips_agree_with_the_rate(rate, mutation, changing):
    strategy = evo.Generational(100, rate, mutation=mutation)
    search = evo.Search(ONE_MAX.space, ONE_MAX, strategy).run(generations=40)
    children = [child for at in range(1, search.generation) for child in search.brood(at)]
    flips = np.mean([len(child.mutated) for child in children])
    assert flips == pytest.approx(30 * rate * changing, rel=0.08)


def test_repeats_survive_in_a_journal(space, bowl, tmp_path):
    path = tmp_path / "run.jsonl"
    search = evo.Search(space, bowl, evo.Generational(6, 0.02), journal=path).run(400)
    opened = evo.Search.open(path)
    assert (opened.populations, opened.repeats) == (search.populations, search.repeats)
    assert opened.status == search.status
    assert opened.converged


def test_a_forgotten_step_is_named(space):
    evolution = evo.Evolution(space, evo.Generational())
    children = evolution.breed()
    with pytest.raises(ValueError, match="finish"):
        evolution.advance(children)
    with pytest.raises(ValueError, match="advance"):
        evolution.breed()


def test_children_may_come_back_in_any_order(space, bowl):
    evolution = evo.Evolution(space, evo.Generational())
    for _ in range(5):
        children = evolution.breed()
        for child in children:
            child.finish(bowl(child.params))
        evolution.advance(children[::-1])
    assert all(member.error == bowl(member.params)["error"] for member in evolution.population)


def test_a_setting_that_python_would_ignore_is_refused():
    class Lone(evo.Strategy):
        population_size = 1

    with pytest.raises(TypeError, match=r"population_size.*@dataclass"):
        Lone()


def test_a_strategy_that_yields_once_is_asked_again(space, bowl):
    class Once(evo.Strategy):
        def breed(self, search, rng):
            yield search.space.sample(rng)

    search = evo.Search(space, bowl, Once(children=4)).run(50)
    assert {trial.origin for trial in search.history} == {"start", "bred"}


def test_a_solved_problem_ends_although_mutation_still_finds_a_few_new_settings():
    toy = evo.toys.OneMax()
    search = evo.Search(toy.space, toy, evo.Generational()).run(100_000)
    assert (search.best.error, search.converged) == (0, True)
    assert search.generation < 1000
