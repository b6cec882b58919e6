import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import evo_lib as evo
from evo_lib import operators
from evo_lib.strategies.pareto import pareto_front


def population(*errors):
    return [evo.Trial(at, 0, {}, (at,), error=error) for at, error in enumerate(errors)]


def counts(selection, members, draws=20_000):
    chosen = selection(members, draws, np.random.default_rng(0))
    return np.bincount([trial.number for trial in chosen], minlength=len(members))


@pytest.mark.parametrize(
    ("selection", "chances"),
    [
        (operators.tournament, [4**3 - 3**3, 3**3 - 2**3, 2**3 - 1, 1]),
        (partial(operators.tournament, size=2), [7, 5, 3, 1]),
        (operators.roulette, [9, 8, 3, 0]),
        (operators.stochastic_universal, [9, 8, 3, 0]),
        (operators.rank, [4, 3, 2, 1]),
        (operators.truncation, [1, 1, 0, 0]),
        (operators.halves, [1, 1, 1, 1]),
    ],
)
@pytest.mark.parametrize("shift", [0, -5])
def test_selection_frequencies_match_the_textbook(selection, chances, shift):
    seen = counts(selection, population(*np.array([0.1, 0.2, 0.7, 1.0]) + shift))
    chances = np.array(chances) / sum(chances)
    assert not seen[chances == 0].any()
    assert chisquare(seen[chances > 0], chances[chances > 0] * seen.sum()).pvalue > 0.001


def test_stochastic_universal_sampling_is_within_one_of_the_expected_count():
    seen = counts(operators.stochastic_universal, population(0.1, 0.2, 0.7, 1.0), draws=7)
    assert np.all(np.abs(seen - 7 * np.array([9, 8, 3, 0]) / 20) < 1)


def test_roulette_copes_with_ties_and_failures():
    assert counts(operators.roulette, population(1, 1, math.inf), 99).astype(bool).tolist() == [
        True,
        True,
        False,
    ]
    assert counts(operators.roulette, population(math.inf, math.inf), 99).all()


def test_classic_parents_come_one_from_each_half_in_either_order():
    chosen = operators.halves(population(*range(10)), 2000, np.random.default_rng(0))
    better = np.array([trial.number < 5 for trial in chosen]).reshape(-1, 2)
    assert (better.sum(axis=1) == 1).all()
    assert better[:, 0].mean() == pytest.approx(0.5, abs=0.05)


def test_crossovers():
    rng, first, second = np.random.default_rng(0), (0,) * 4, (1,) * 4

    def children(crossover):
        made = [crossover(first, second, rng) for _ in range(300)]
        assert all(child.donors == child for child in made)
        return set(made)

    assert children(operators.midpoint) == {(0, 0, 1, 1)}
    assert children(operators.one_point) == {(0, 1, 1, 1), (0, 0, 1, 1), (0, 0, 0, 1)}
    assert len(children(operators.uniform)) == 16


def test_mutation_frequencies():
    rng, space = np.random.default_rng(0), evo.Space(a=range(4), b=range(4), c=list("wxyz"))

    def shares(mutation):
        children = np.array([mutation((0, 2, 0), space, 0.6, rng) for _ in range(10_000)])
        return np.array([np.bincount(gene, minlength=4) for gene in children.T]) / len(children)

    redrawn = [[0.55, 0.15, 0.15, 0.15], [0.15, 0.15, 0.55, 0.15], [0.55, 0.15, 0.15, 0.15]]
    stepped = [[0.4, 0.6, 0, 0], [0, 0.3, 0.4, 0.3], [0.4, 0.2, 0.2, 0.2]]
    np.testing.assert_allclose(shares(operators.redraw), redrawn, atol=0.02)
    np.testing.assert_allclose(shares(operators.neighbour_step), stepped, atol=0.02)


def test_the_rate_can_follow_a_schedule(space, bowl):
    rates = set()

    def mutation(genome, space, rate, rng):
        rates.add(rate)
        return space.sample(rng)

    strategy = evo.SteadyState(mutation_rate=operators.decay(1, 0.5, 1), mutation=mutation)
    evo.Search(space, bowl, strategy).run(generations=3)
    assert rates == {1, 0.75, 0.625}


def test_survival(space, bowl):
    def steps(strategy):
        search = evo.Search(space, bowl, strategy).run(generations=8)
        for generation in range(1, 9):
            children = search.brood(generation)
            yield search.populations[generation - 1], children, search.populations[generation]

    for before, children, after in steps(evo.SteadyState()):
        assert {*before[:5], *children} <= set(after)
    for before, _, after in steps(evo.Generational(6, elites=2)):
        assert [member for member in before if any(member is one for one in after)] == before[:2]
    for before, children, after in steps(evo.Generational(6, survival="plus")):
        lowest = sorted(trial.error for trial in before + children)[:6]
        assert [trial.error for trial in after] == lowest
    for before, _, after in steps(evo.Regularized(6)):
        assert set(before) - set(after) == {min(before, key=lambda trial: trial.number)}
    for before, children, after in steps(evo.HillClimb()):
        assert after == (children if children[0].error <= before[0].error else before)


@given(st.integers(1, 3), st.lists(st.tuples(*[st.integers(0, 4)] * 3), max_size=30))
def test_the_pareto_front_matches_brute_force(goals, rows):
    names, trials = ["error", "size", "time"][:goals], population(*[0] * len(rows))
    for trial, row in zip(trials, rows, strict=True):
        trial.finish(dict(zip(names, row, strict=False)))
    points = np.array(rows).reshape(-1, 3)[:, :goals]
    beaten = [((points <= point).all(1) & (points < point).any(1)).any() for point in points]
    assert set(pareto_front(trials, names)) == {
        trials[at] for at in range(len(rows)) if not beaten[at]
    }


def test_nsga2_finds_most_of_the_front_where_chance_finds_under_half(space, bowl):
    def front(strategy, seed, budget):
        search = evo.Search(space, bowl, strategy, seed).run(budget)
        return {(trial.error, trial.metrics["weights"]) for trial in search.front}

    def share_found(strategy):
        return np.mean([len(front(strategy, seed, 160) & whole) for seed in range(10)]) / len(whole)

    whole = front(evo.RandomSearch(), 0, space.size)
    assert len(whole) == 11
    assert share_found(evo.NSGA2()) > 0.75 > 0.5 > share_found(evo.RandomSearch())


def test_a_strategy_and_operators_from_a_cell_plug_in(space, bowl):
    class Nudge(evo.Strategy):
        def breed(self, search, rng):
            while True:
                yield operators.neighbour_step(search.population[0].genome, search.space, 0.5, rng)

    assert evo.Search(space, bowl, Nudge()).run(80).best.error == 0
    own = evo.SteadyState(crossover=lambda first, second, rng: np.array(first[:1] + second[1:]))
    genomes = [
        [trial.genome for trial in evo.Search(space, bowl, strategy).run(30).history]
        for strategy in (own, evo.SteadyState())
    ]
    assert genomes[0] == genomes[1]


@pytest.mark.parametrize(
    ("operator", "rule"),
    [
        ({"mutation": lambda genome, space, rate, rng: (99, 0, 0)}, "stays inside the space: 'x'"),
        ({"mutation": lambda genome, space, rate, rng: None}, "tuple of whole numbers"),
        ({"mutation": lambda genome, space, rate, rng: (1, 1, "red")}, "positions.*not values"),
        ({"mutation": lambda genome, rng: genome}, r"takes \(genome, space, rate, rng\)"),
        ({"mutation": lambda g, space, r, rng: space.sample(np.random.default_rng())}, "`rng`"),
        ({"crossover": lambda first, second, rng: first + second}, "each of 3 genes"),
        ({"selection": lambda population, count, rng: [0, 1]}, "trials it was given"),
        ({"selection": lambda population, count, rng: population}, "`count`"),
        ({"selection": "turnament"}, "Did you mean 'tournament'"),
        ({"mutation_rate": lambda generation: generation / 2}, "mutation_rate must be"),
        ({"mutation_rate": 1.5}, "mutation_rate must be"),
    ],
)
def test_a_broken_rule_is_named(operator, rule, space, bowl):
    with pytest.raises(ValueError, match=rule):
        evo.Search(space, bowl, evo.SteadyState(**operator)).run(20)
