"""The promises that hold for every strategy, many of them faults reported against other tuners."""

import dataclasses
import math
import random

import numpy as np
import pytest
from matplotlib.figure import Figure

import evo_lib as evo


def total(params):
    return sum(params.values())


def test_no_setting_is_evaluated_twice(kind):
    calls = []
    space = evo.Space(a=range(6), b=range(10))
    search = evo.Search(space, lambda params: calls.append(params) or total(params), kind()).run(50)
    assert len({tuple(params.values()) for params in calls}) == len(calls) == 50
    assert [trial.params for trial in search.history] == calls
    assert list(search.to_frame()["number"]) == list(range(50))


@pytest.mark.parametrize("size", [1, 6, 33])
def test_a_used_up_space_ends_the_search_and_says_so(kind, size):
    search = evo.Search(evo.Space(a=range(size)), total, kind(population_size=10)).run(100)
    assert len(search.history) == size
    assert "used up" in search.status
    assert search.ask() == []
    assert search.best.params == {"a": 0}


@pytest.mark.parametrize("rate", [0, 1])
def test_extreme_settings_end(kind, rate, space, bowl):
    settings = {"mutation_rate": rate} if hasattr(kind, "mutation_rate") else {}
    if kind is evo.Generational:
        settings["repeats"] = "refuse"  # with "keep" it converges instead
    search = evo.Search(space, bowl, kind(population_size=2, **settings)).run(40)
    assert len({trial.genome for trial in search.history}) == 40
    for trial in search.history:
        assert bool(trial.parents) == (trial.origin == "bred")
    if rate == 0 and settings and kind is not evo.Guided:
        assert "fill-in" in set(search.to_frame()["origin"])
        assert "fill-ins" in search.status


@pytest.mark.parametrize("crossover", evo.operators.CROSSOVERS)
@pytest.mark.parametrize("mutation", evo.operators.MUTATIONS)
@pytest.mark.parametrize("genes", [{"a": range(9)}, {"a": [*range(9), 3, np.int64(3)], "b": [0]}])
def test_degenerate_genes_work_with_every_operator(crossover, mutation, genes):
    strategy = evo.SteadyState(3, crossover=crossover, mutation=mutation)
    search = evo.Search(evo.Space(genes), total, strategy).run(50)
    assert sorted(trial.params["a"] for trial in search.history) == list(range(9))


def test_the_best_trial_is_best_even_after_it_left_the_population(kind, space):
    strategy = kind(population_size=4, **{"elites": 0} if kind is evo.Generational else {})
    errors = iter(range(1000))
    search = evo.Search(space, lambda params: next(errors), strategy).run(30)
    assert search.best is search.history[0]
    if kind in (evo.Generational, evo.Regularized):
        assert search.best not in search.population


def test_reading_results_after_an_early_stop_trains_nothing(kind, space, bowl):
    calls = []
    search = evo.Search(space, lambda params: calls.append(1) or bowl(params), kind())
    search.run(400, target=0.03)
    assert "target" in search.status
    assert search.best.error == search.to_frame()["error"].min() <= 0.03
    assert len(calls) == len(search.history) < 400


def test_failures_rank_last(kind, space, bowl):
    broken = [math.nan, math.inf, -math.inf]
    search = evo.Search(
        space,
        lambda params: broken.pop() if broken else bowl(params),
        kind(population_size=6),
    ).run(30)
    assert [trial.failed for trial in search.populations[0]] == [False] * 3 + [True] * 3
    assert math.isfinite(search.best.error)
    assert "3 failed" in search.status
    assert evo.plots.convergence(search, ax=Figure().subplots()).get_xlabel()


def test_a_search_of_failures_says_so(kind, space):
    search = evo.Search(space, lambda params: float("nan"), kind()).run(30)
    assert "no trial succeeded" in repr(search)
    with pytest.raises(ValueError, match="no trial succeeded"):
        _ = search.best
    assert evo.plots.convergence(search, ax=Figure().subplots()).get_xlabel()


@pytest.mark.parametrize("trouble", [ZeroDivisionError, KeyboardInterrupt])
def test_trouble_on_the_third_call_loses_nothing(kind, trouble, space, bowl):
    calls = []

    def objective(params):
        calls.append(params)
        if len(calls) == 3:
            raise trouble
        return bowl(params)

    search = evo.Search(space, objective, kind())
    with pytest.raises(trouble) as caught:
        search.run(25)
    if trouble is ZeroDivisionError:
        assert str(calls[2]) in caught.value.__notes__[0]
    assert len(search.history) == 2
    assert search.run(25).history == evo.Search(space, bowl, kind()).run(25).history
    assert len(calls) == 26


def test_global_generators_neither_matter_nor_change(kind, space, bowl):
    first = evo.Search(space, bowl, kind(), seed=0).run(30)
    random.random(), np.random.random()  # noqa: NPY002
    before = random.getstate(), repr(np.random.get_state())  # noqa: NPY002
    assert evo.Search(space, bowl, kind(), seed=0).run(30).history == first.history
    assert before == (random.getstate(), repr(np.random.get_state()))  # noqa: NPY002
    assert evo.Search(space, bowl, kind(), seed=1).run(30).history != first.history


def test_limits_are_totals(kind, space, bowl):
    def search():
        return evo.Search(space, bowl, kind(population_size=4))

    whole = search().run(generations=7)
    assert (
        search().run(generations=2).run(generations=5).run(generations=7).history == whole.history
    )
    assert whole.history[-1].generation == 7
    assert search().run(3).run(13).run(30).history == search().run(30).history
    assert len(search().run(13).run(5).history) == 13


def test_ask_and_tell_in_any_order_equals_run(kind, space, bowl):
    strategy = kind(population_size=4, children=4)
    search = evo.Search(space, strategy=strategy)
    for _ in range(6):
        assert search.ask() == search.ask()
        for trial in reversed(search.ask()):
            search.tell(trial, bowl(trial.params))
    expected = evo.Search(space, bowl, strategy).run(len(search.history))
    assert (search.history, search.populations) == (expected.history, expected.populations)


def test_a_budget_below_the_population_says_that_nothing_evolved(kind, space, bowl):
    search = evo.Search(space, bowl, kind(population_size=10)).run(4)
    assert "no evolution took place" in repr(search)
    assert len(search.population) == 4
    assert "no evolution" not in search.run(11).status


def test_parents_come_from_the_population_which_is_best_first(kind, space, bowl):
    search = evo.Search(space, bowl, kind(population_size=6)).run(40)
    for trial in search.history[6:]:
        living = {member.number for member in search.populations[trial.generation - 1]}
        assert living.issuperset(trial.parents)
    for population in search.populations:
        assert len(population) == 6
        if kind is not evo.NSGA2:
            errors = [member.error for member in population]
            assert errors == sorted(errors)


def test_results_carry_over_to_a_wider_space(kind, space, bowl):
    calls = []

    def objective(params):
        calls.append(params)
        return bowl(params)

    earlier = evo.Search(space, objective, kind()).run(25)
    wider = evo.Space(colour=["pink", *space["colour"]], x=range(-1, 12), y=space["y"])
    search = evo.Search(wider, objective, kind(), start=earlier).run(40)
    assert len({tuple(sorted(params.items())) for params in calls}) == 40
    assert len(calls) == 41  # the one more checked the objective
    for old, new in zip(earlier.history, search.history, strict=False):
        assert (new.params, new.metrics, new.origin) == (old.params, old.metrics, "carried")


def test_given_settings_are_tried_first(kind, space, bowl):
    given = [{"x": 7, "y": 3, "colour": "blue"}, {"x": 0, "y": 0, "colour": "red"}]
    search = evo.Search(space, bowl, kind(), start=given).run(25)
    assert [trial.params for trial in search.history[:2]] == given
    assert search.best.origin == "given"


def test_a_strategy_is_frozen(kind):
    with pytest.raises(dataclasses.FrozenInstanceError):
        kind().population_size = 3


@pytest.mark.parametrize("name", ["population_size", "children"])
@pytest.mark.parametrize("value", [0, -1, 2.5, "3", True, 10**12])
def test_bad_sizes_are_named(kind, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        kind(**{name: value})


def test_children_improve_on_chance_unless_they_are_random(kind):
    space = evo.Space({name: range(10) for name in "abcdef"})
    settings = {"mutation_rate": 0.15} if hasattr(kind, "mutation_rate") else {}
    search = evo.Search(space, total, kind(population_size=8, **settings)).run(80)
    late = search.to_frame()["error"].tail(40).mean()
    assert late == pytest.approx(27, abs=3) if kind is evo.RandomSearch else late < 22
