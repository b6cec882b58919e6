"""A Gaussian process that predicts errors from genomes (Rasmussen and Williams, 2006).

It sees an error as the sum of three parts: a trend for each gene by itself, which few trials
reveal and which carries far; interactions, which are alike for genomes that are close; and noise.
How much each part and each gene matters, the `weights`, is learnt from the trials.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr
from threadpoolctl import ThreadpoolController

from evo_lib.evolution.space import Space

MOST_WAVES = 64  # columns for one unordered gene; more values than this are told apart less exactly
STRAIGHT = 0  # in place of a wave's number
SLOPE, BENDS = 1.15, (0.3, 0.14, 0.07)  # the heights of an ordered gene's line and waves
PESSIMISM = 2.0  # most settings are worse than those a search has chosen, by this many deviations
LEVEL = 0.3  # the variance of that guess
MARGIN = 0.1  # only an improvement beyond this counts, so that trials are not spent on polishing
NEWTON_STEPS = (0.8, 0.8, 0.6, 0.6)
_BLAS, _BLAS_LOCK = ThreadpoolController().select(user_api="blas"), threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """More threads would be slower at these sizes, and would round sums differently."""
    with _BLAS_LOCK, _BLAS.limit(limits=1):
        yield


def warp(errors: np.ndarray) -> np.ndarray:
    """Errors on a standard scale, with the good ones spread out and the bad ones drawn together."""
    succeeded = np.isfinite(errors)
    values = np.where(succeeded, 0.0, 1.0)
    if succeeded.any():
        scaled = errors[succeeded] / (np.abs(errors[succeeded]).max() or 1)
        gaps = scaled - scaled.min()
        if len(worse := np.sort(gaps[gaps > 0])):
            # The scale shrinks as good trials gather, so the model zooms in with the search.
            typical = np.interp(0.42 * (len(worse) - 1), np.arange(len(worse)), worse)
            values[succeeded] = gaps / (gaps + typical)
    return (values - values.mean()) / (values.std() or 1)


class Features:
    """Genomes as rows of numbers, so that comparing many of them takes one matrix product.

    An ordered gene becomes a straight line and a few gentle waves. An unordered one becomes as
    many waves as it takes to put all its values equally far apart.
    """

    def __init__(self, space: Space) -> None:
        columns = []
        for gene, (size, ordered) in enumerate(zip(space.sizes, space.ordered, strict=True)):
            if size == 2:
                columns.append((gene, STRAIGHT, math.sqrt(0.5)))
            elif ordered and size > 2:
                columns.append((gene, STRAIGHT, SLOPE))
                columns += [(gene, *wave) for wave in zip(range(2, size), BENDS, strict=False)]
            else:
                count = min(size - 1, MOST_WAVES)
                waves = 1 + np.random.default_rng(0).choice(size - 1, count, replace=False)
                columns += [(gene, wave, math.sqrt(2 / (count + 1))) for wave in waves]
        genes, self.waves, self.heights = np.array(columns, float).reshape(-1, 3).T
        self.genes = genes.astype(int)
        self.sizes = np.array(space.sizes, float)[self.genes]
        # Multiplying by this adds up each gene's columns. A gene with one value has none.
        self.by_gene = (self.genes[:, None] == np.unique(self.genes)).astype(float)

    def __call__(self, genomes: np.ndarray) -> np.ndarray:
        rows, wavy = genomes[:, self.genes].astype(float), self.waves != STRAIGHT
        waves = np.cos((rows[:, wavy] + 0.5) * (np.pi * self.waves / self.sizes)[wavy])
        rows *= 2 / (self.sizes - 1)
        rows -= 1
        rows[:, wavy] = waves
        rows *= self.heights
        return rows


class Surrogate:
    """What the evaluated `genomes` and their `errors` say about the others."""

    def __init__(self, features: Features, genomes: np.ndarray, errors: np.ndarray) -> None:
        self.features, self.rows = features, features(genomes)
        self.values = warp(errors) - PESSIMISM
        # Bad trials count as noisier, which spends the model's detail on the good ones.
        standing = np.sort(errors).searchsorted(errors) / len(errors)
        self.noise = np.exp(2.5 * (standing - 0.3))

    def fit(self) -> np.ndarray:
        """The likeliest weights: each gene's reach, each gene's trend, interactions, noise.

        Newton's method on their logarithms, with the average information for the curvature
        (Gilmour, Thompson and Cullis, 1995). A prior keeps them sensible while trials are few.
        """
        genes = self.features.by_gene.shape[1]
        counts = [genes, genes, 1, 1]
        prior = np.log(np.repeat([0.6 / genes, 2 / genes, 2, 0.03], counts))
        kinds = np.repeat(np.arange(4), counts)
        # Weights of a kind move partly together, so that many genes can learn from few trials.
        precision = np.linalg.inv(1.4 * np.eye(len(prior)) + 0.25 * (kinds[:, None] == kinds))
        logs = prior.copy()
        for step in NEWTON_STEPS:
            gradient, curvature = self.slopes(np.exp(logs))
            move = np.linalg.solve(curvature + precision, gradient - precision @ (logs - prior))
            logs += step * move.clip(-1, 1)
        return np.exp(logs)

    def slopes(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and curvature of the log likelihood, by the logarithms of the weights."""
        rows, by_gene = self.rows, self.features.by_gene
        reach, trend, signal, noise = self._unpack(weights)
        radius = _radius(rows, rows, reach)
        decay = signal * np.exp(-radius)
        interactions = (1 + radius) * decay
        root = _inverse_root(interactions + (rows * trend) @ rows.T + LEVEL + np.diag(noise))
        inverse = root.T @ root
        pull = inverse @ self.values

        def by_distance(pairs: np.ndarray) -> np.ndarray:
            # For each row and column, the sum over pairs of the squared difference, multiplied out.
            squares = rows**2 * pairs.sum(1)[:, None] - 2 * rows * (pairs @ rows) + pairs @ rows**2
            return -1.5 * reach * squares @ by_gene

        # With D the covariance's derivative by one weight: D @ pull, and the trace of inverse @ D.
        by_trend = rows * trend * (pull @ rows) @ by_gene
        moved = np.column_stack(
            [by_distance(decay * pull), by_trend, interactions @ pull, noise * pull]
        )
        traces = np.hstack(
            [
                by_distance(decay * inverse).sum(0),
                trend * (inverse @ rows * rows).sum(0) @ by_gene,
                (inverse * interactions).sum(),
                inverse.diagonal() @ noise,
            ]
        )
        return (pull @ moved - traces) / 2, moved.T @ inverse @ moved / 2

    def choose(
        self, weights: np.ndarray, genomes: np.ndarray, count: int, daring: float
    ) -> list[int]:
        """Which `count` genomes have the highest expected improvement (Jones et al., 1998).

        `daring` scales the uncertainty, and so the appeal of the unknown.
        """
        _, trend, signal, noise = self._unpack(weights)
        rows = self.features(genomes)
        root = _inverse_root(self.covariance(weights, self.rows, self.rows) + np.diag(noise))
        explained = self.covariance(weights, rows, self.rows) @ root.T
        mean = explained @ (root @ self.values)
        # Noise is included, because a lucky error counts as an improvement too.
        variance = signal + LEVEL + weights[-1] + rows**2 @ trend - np.vecdot(explained, explained)
        goal = self.values.min() - MARGIN
        chosen: list[int] = []
        while True:
            spread = daring * np.sqrt(variance.clip(1e-12))
            score = (goal - mean) / spread
            promise = spread * (score * ndtr(score) + np.exp(-(score**2) / 2) / math.sqrt(math.tau))
            promise[chosen] = -np.inf
            chosen.append(best := int(promise.argmax()))
            if len(chosen) == count:
                return chosen
            # Suppose that it turns out a little disappointing, so that the next choice differs.
            shared = (
                self.covariance(weights, rows, rows[[best]])[:, 0] - explained @ explained[best]
            )
            shared /= math.sqrt(variance[best])
            explained = np.column_stack([explained, shared])
            goal = min(goal, mean[best])
            mean, variance = mean + 0.5 * shared, variance - shared**2

    def covariance(self, weights: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How alike the errors of two sets of rows are: a Matérn 3/2 kernel plus the trends."""
        reach, trend, signal, _ = self._unpack(weights)
        radius = _radius(first, second, reach)
        return signal * (1 + radius) * np.exp(-radius) + first @ (second * trend).T + LEVEL

    def _unpack(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        reach, trend = weights[:-2].reshape(2, -1) @ self.features.by_gene.T
        return reach, trend, weights[-2], weights[-1] * self.noise


def _radius(first: np.ndarray, second: np.ndarray, reach: np.ndarray) -> np.ndarray:
    squares = first @ (second * (-6 * reach)).T
    squares += (first**2 @ (3 * reach))[:, None]
    squares += second**2 @ (3 * reach)
    return np.sqrt(np.abs(squares, out=squares), out=squares)  # rounding can dip below zero


def _inverse_root(covariance: np.ndarray) -> np.ndarray:
    """The inverse of the Cholesky factor. The noise keeps the matrix positive definite."""
    factor, _ = lapack.dpotrf(covariance, lower=True)
    return lapack.dtrtri(factor, lower=True)[0]
