"""Differential evolution and CMA-ES."""

import math

import numpy as np
import pytest

import evo_lib as evo

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both = pytest.mark.parametrize("strategy", [evo.DifferentialEvolution, evo.CMAES])

RANGES = evo.Space({name: evo.Range(-5, 5) for name in "abcd"})
MIXED = evo.Space(
    rate=evo.Range(1e-5, 1, log=True),
    depth=[1, 2, 3, 4],
    kind=["a", "b", "c"],
    extra=evo.When(evo.Range(0, 1), kind="b"),
    fixed=["only"],
).where(lambda params: params["depth"] != 4)


def slanted_valley(params):
    a, b, c, d = params.values()
    return (a + b + c + d - 4) ** 2 + 30 * ((a - b) ** 2 + (b - c) ** 2 + (c - d) ** 2)


def mixed_error(params):
    return abs(math.log10(params["rate"]) + 2) + (params["depth"] != 3) + params.get("extra", 2)


def run(space, objective, strategy, budget, seed=0, **options):
    return evo.Search(space, objective, strategy, seed, **options).run(budget, progress=False)


@pytest.mark.parametrize(
    ("strategy", "budget"), [(evo.CMAES(), 900), (evo.DifferentialEvolution(20), 3000)]
)
def test_it_follows_a_slanted_valley_to_the_bottom(strategy, budget):
    assert run(RANGES, slanted_valley, strategy, budget).best.error < 1e-5  # chance gives about 10


@both
@pytest.mark.parametrize("settings", [{}, {"lag": 10}, {"children": 1}])
def test_it_handles_every_kind_of_gene(strategy, settings):
    errors = [run(MIXED, mixed_error, strategy(**settings), 300, s).best.error for s in range(3)]
    assert np.median(errors) < 0.05  # one random setting in 18,000


@both
@pytest.mark.parametrize("settings", [{}, {"lag": 15, "children": 3}])
def test_a_resumed_search_is_the_unbroken_one(strategy, settings, tmp_path):
    for budget in (7, 33, 90):
        resumed = run(MIXED, mixed_error, strategy(**settings), budget, journal=tmp_path / "j")
    assert resumed.history == run(MIXED, mixed_error, strategy(**settings), 90).history


def test_a_child_of_differential_evolution_replaces_only_its_target():
    search = run(RANGES, slanted_valley, evo.DifferentialEvolution(), 60)
    for generation in range(1, 6):
        pairs = [(child, search.trial(child.parents[0])) for child in search.brood(generation)]
        winners = {min(pair, key=lambda trial: trial.error) for pair in pairs}
        assert set(search.populations[generation]) == winners


def test_without_weight_differential_evolution_is_only_crossover():
    search = run(RANGES, slanted_valley, evo.DifferentialEvolution(weight=0), 20)
    assert all(child.genome == child.crossed for child in search.history[10:] if child.parents)


def test_cmaes_starts_again_once_it_has_converged():
    search = run(evo.Space(x=evo.Range(0, 1)), lambda p: abs(p["x"] - 0.3), evo.CMAES(), 1000)
    assert search.best.error < 1e-8
    later = search.history[search.best.number :]
    assert sum(trial.error > 0.05 and trial.origin == "bred" for trial in later) > 5


def test_cmaes_climbs_hundreds_of_bits():
    space = evo.Space({f"bit{at}": [0, 1] for at in range(200)})
    assert run(space, lambda params: sum(params.values()), evo.CMAES(), 600).best.error < 60


@pytest.mark.parametrize("name", ["weight", "crossover_rate", "sigma"])
@pytest.mark.parametrize("value", [-1, 3, "1", math.nan])
def test_bad_settings_are_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        (evo.CMAES if name == "sigma" else evo.DifferentialEvolution)(**{name: value})
