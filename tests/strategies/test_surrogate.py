import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist
from scipy.stats import multivariate_normal, norm

import evo_lib as evo
from evo_lib.strategies import surrogate
from evo_lib.strategies.surrogate import Features, Surrogate, warp

SPACE = evo.Space(x=range(20), y=range(7), kind=list("abcd"), flag=[False, True], fixed=[1])


def draw(count, seed=0):
    return np.random.default_rng(seed).integers(SPACE.sizes, size=(count, len(SPACE.sizes)))


def model_of(genomes, errors):
    return Surrogate(Features(SPACE), genomes, np.asarray(errors, float))


def noisy_covariance(model, weights):
    return model.covariance(weights, model.rows, model.rows) + np.diag(weights[-1] * model.noise)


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
    assert pdist(rows, "sqeuclidean") == pytest.approx(2)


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


@pytest.mark.parametrize("seed", range(5))
def test_the_choice_is_the_textbook_expected_improvement(seed):
    genomes, candidates = draw(20, seed), draw(100, seed + 10)
    model = model_of(genomes, np.cos(genomes[:, 0] / 3) + genomes[:, 2])
    weights, rows = model.fit(), model.features(candidates)
    cross = model.covariance(weights, rows, model.rows)
    solved = np.linalg.solve(noisy_covariance(model, weights), cross.T).T
    variance = np.diag(model.covariance(weights, rows, rows) - solved @ cross.T) + weights[-1]
    gain, spread = model.values.min() - surrogate.MARGIN - solved @ model.values, variance**0.5
    expected = gain * norm.cdf(gain / spread) + spread * norm.pdf(gain / spread)
    assert model.choose(weights, candidates, 1, daring=1) == [expected.argmax()]


def test_several_choices_are_further_apart_than_the_most_promising_ones():
    genomes, candidates = draw(12), np.array(list(SPACE.genomes()))
    model = model_of(genomes, (genomes[:, 0] - 12) ** 2 + genomes[:, 1])
    weights, left, greedy = model.fit(), candidates, []
    for _ in range(5):
        [best] = model.choose(weights, left, 1, daring=1)
        greedy.append(left[best])
        left = np.delete(left, best, axis=0)
    together = candidates[model.choose(weights, candidates, 5, daring=1)]
    spreads = [pdist(model.features(np.array(chosen))).mean() for chosen in (greedy, together)]
    assert spreads[1] > 1.5 * spreads[0]
