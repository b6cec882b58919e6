import itertools

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist
from scipy.stats import multivariate_normal, norm

import evo_lib as evo
from evo_lib.strategies import surrogate
from evo_lib.strategies.surrogate import Belief, Features, Surrogate, warp

SPACE = evo.Space(x=range(20), y=range(7), kind=list("abcd"), flag=[False, True], fixed=[1])


def draw(count, seed=0):
    return np.random.default_rng(seed).integers(SPACE.sizes, size=(count, len(SPACE.sizes)))


def model_of(genomes, errors, stopped=False):
    trials = [
        evo.Trial(0, 0, {}, tuple(genome), error=error, stopped=stopped)
        for genome, error in zip(genomes, errors, strict=True)
    ]
    return Surrogate(Features(SPACE), trials)


def noisy_covariance(model, weights):
    return Belief(model, weights, []).covariance(model.rows) + np.diag(weights[-1] * model.noise)


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e300, 0), (1, -1e3), (2e307, -4)])
def test_the_warp_ignores_units(scale, shift):
    errors = np.array([3, 0, 8, 1, 1, 5, np.inf])
    assert warp((errors + shift) * scale) == pytest.approx(warp(errors))


def test_the_warp_keeps_the_order_and_tames_an_outlier():
    values = warp(np.array([0.10, 0.11, 0.12, 0.2, 0.3, 1e9, np.inf]))
    assert (np.diff(values) > 0).all()
    assert values[1] - values[0] > 0.05 * np.ptp(values)


@pytest.mark.parametrize("errors", [[0.0], [0.0, 0.0], [7.0, 7.0, 7.0], [np.inf, np.inf]])
def test_equal_errors_warp_to_zero(errors):
    assert not warp(np.array(errors)).any()


def test_a_failure_is_worse_than_a_lone_success():
    assert warp(np.array([np.inf, 5.0])).tolist() == [1, -1]


@pytest.mark.parametrize("size", [2, 3, 10, surrogate.MOST_WAVES + 1])
def test_unordered_values_are_equally_far_apart(size):
    rows = Features(evo.Space(kind=map(str, range(size))))(np.arange(size)[:, None])
    assert pdist(rows, "sqeuclidean") == pytest.approx(2, rel=1e-4)


def test_hundreds_of_unordered_values_stay_apart_in_few_columns():
    rows = Features(evo.Space(kind=map(str, range(500))))(np.arange(500)[:, None])
    assert rows.shape[1] == surrogate.MOST_WAVES
    assert pdist(rows, "sqeuclidean").min() > 0.8


def test_ordered_values_grow_further_apart():
    rows = Features(evo.Space(x=range(200)))(np.arange(200)[:, None])
    assert (np.diff(((rows - rows[0]) ** 2).sum(1)) > 0).all()


def test_the_gradient_matches_finite_differences():
    genomes = draw(15)
    model = model_of(genomes, np.sin(genomes.sum(1)))

    def likelihood(logs):
        return multivariate_normal.logpdf(model.values, cov=noisy_covariance(model, np.exp(logs)))

    weights = model.fit()
    gradient, _ = model.slopes(weights)
    assert gradient == pytest.approx(approx_fprime(np.log(weights), likelihood, 1e-6), abs=1e-4)


def test_the_fit_finds_the_gene_that_matters():
    genomes = draw(40)
    reach, trend = model_of(genomes, (genomes[:, 1] - 2) ** 2).fit()[:-2].reshape(2, -1)
    assert reach.argmax() == trend.argmax() == 1


def test_the_fit_tells_noise_from_signal():
    genomes = draw(60)
    noise = model_of(genomes, np.random.default_rng(1).random(60)).fit()[-1]
    assert noise > 5 * model_of(genomes, genomes[:, 0]).fit()[-1]


def test_an_absent_gene_makes_no_difference():
    space = evo.Space(kind=["a", "b"], x=evo.When(range(9), kind="a"), y=evo.When(range(3), x=0))
    rows = Features(space)(np.array([(1, 0, 0), (1, 8, 2), (0, 8, 0), (0, 8, 2), (0, 0, 2)]))
    same = [(first == second).all() for first, second in itertools.pairwise(rows)]
    assert same == [True, False, True, False]


@pytest.mark.parametrize("seed", range(3))
def test_the_promise_is_the_textbook_expected_improvement(seed):
    genomes, candidates = draw(20, seed), draw(100, seed + 10)
    model = model_of(genomes, np.cos(genomes[:, 0] / 3) + genomes[:, 2])
    weights, rows = model.fit(), model.features(candidates)
    belief = Belief(model, weights, [])
    cross = belief.covariance(rows)
    solved = np.linalg.solve(noisy_covariance(model, weights), cross.T).T
    prior = Belief(model_of(candidates, np.zeros(100)), weights, []).covariance(rows)
    spread = belief.daring * (np.diag(prior - solved @ cross.T) + weights[-1]) ** 0.5
    gain = model.values.min() - surrogate.MARGIN - solved @ model.values
    expected = gain * norm.cdf(gain / spread) + spread * norm.pdf(gain / spread)
    assert belief.promise(candidates) == pytest.approx(expected, rel=1e-4)


def test_a_waiting_genome_and_its_neighbours_lose_their_promise():
    genomes, candidates = draw(12), np.array(list(SPACE.genomes()))
    model = model_of(genomes, (genomes[:, 0] - 12) ** 2 + genomes[:, 1])
    weights = model.fit()
    before = Belief(model, weights, []).promise(candidates)
    best = candidates[before.argmax()]
    after = Belief(model, weights, [tuple(best)]).promise(candidates)
    near = (abs(candidates - best) <= (1, 0, 0, 0, 0)).all(1)
    assert (after[near] < before[near] / 2).all()
    assert not near[after.argmax()]


def test_a_stopped_trial_is_less_certain_than_a_finished_one():
    genomes = draw(12)
    finished, stopped = (model_of(genomes, genomes[:, 0], stopped) for stopped in (False, True))
    weights = finished.fit()
    _, narrow = Belief(finished, weights, []).predict(genomes)
    _, wide = Belief(stopped, weights, []).predict(genomes)
    assert (wide > narrow).all()
