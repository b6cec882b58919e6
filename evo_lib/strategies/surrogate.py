"""A Gaussian process that predicts errors from genomes (Rasmussen and Williams, 2006).

It sees an error as the sum of three parts: a trend for each gene by itself, which few trials
reveal and which carries far; interactions, which are alike for genomes that are close; and noise.
How much each part and each gene matters, the `weights`, is learnt from the trials.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from scipy.linalg import lapack
from scipy.special import ndtr
from threadpoolctl import ThreadpoolController

from evo_lib.evolution.space import Genome, Space
from evo_lib.evolution.strategy import State
from evo_lib.evolution.trial import Trial
from evo_lib.genes.conditions import When

BEST, LATEST = 80, 40  # the trials it learns from: no more, so that long searches stay quick
MOST_WAVES = 64  # columns for one unordered gene; more values than this are told apart less exactly
STRAIGHT = 0  # in place of a wave's number
SLOPE, BENDS = 1.15, (0.28, 0.14, 0.07)  # the heights of an ordered gene's line and waves
PESSIMISM = 2.0  # most settings are worse than those a search has chosen, by this many deviations
LEVEL = 0.3  # the variance of that guess
DOUBT = 0.1  # the variance of a stopped trial's value, which is only a forecast
MARGIN = 0.12  # only an improvement beyond this counts, so that trials are not spent on polishing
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
            typical = np.interp(0.37 * (len(worse) - 1), np.arange(len(worse)), worse)
            values[succeeded] = gaps / (gaps + typical)
    return (values - values.mean()) / (values.std() or 1)


class Features:
    """Genomes as rows of numbers, so that comparing many of them takes one matrix product.

    An ordered gene becomes a straight line and a few gentle waves. An unordered one becomes as
    many waves as it takes to put all its values equally far apart. An absent one becomes zeros.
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
        self.space, self.genes = space, genes.astype(int)
        self.sizes = np.array(space.sizes, float)[self.genes]
        # Where each gene's columns begin, and how many it has. A gene with one value has none.
        _, self.firsts, self.widths = np.unique(self.genes, return_index=True, return_counts=True)
        conditional = [gene for gene in space.genes.values() if isinstance(gene, When)]
        self.switches = np.isin(space.names, [n for gene in conditional for n in gene.conditions])

    def __call__(self, genomes: np.ndarray) -> np.ndarray:
        positions = genomes.astype(float)[:, self.genes]
        waves = np.cos((positions + 0.5) * (np.pi * self.waves / self.sizes), dtype=np.float32)
        rows = np.where(self.waves == STRAIGHT, positions * (2 / (self.sizes - 1)) - 1, waves)
        rows *= self.heights
        if self.space.conditional:
            # Genomes with the same switches have the same genes, so the space is asked once.
            switches = np.array([hash(tuple(row)) for row in genomes[:, self.switches].tolist()])
            _, examples, kinds = np.unique(switches, return_index=True, return_inverse=True)
            present = np.array([self.space.present(one) for one in genomes[examples].tolist()])
            rows *= present[:, self.genes][kinds]
        return rows


class Surrogate:
    """The trials to learn from, as `rows` and `values`. The latest say what has not worked."""

    def __init__(self, features: Features, trials: Sequence[Trial]) -> None:
        errors = np.array([trial.error for trial in trials], float)
        older = max(len(trials) - LATEST, 0)
        self.numbers = np.r_[errors[:older].argsort(kind="stable")[:BEST], older : len(trials)]
        kept, self.errors = [trials[number] for number in self.numbers], errors[self.numbers]
        self.features, self.rows = features, features(np.array([trial.genome for trial in kept]))
        self.values = warp(self.errors) - PESSIMISM
        # Bad trials count as noisier, which spends the model's detail on the good ones.
        standing = np.sort(self.errors).searchsorted(self.errors) / len(kept)
        self.noise = np.exp(2.5 * (standing - 0.3))
        self.doubt = DOUBT * np.array([trial.stopped for trial in kept])

    @classmethod
    def of(cls, search: State, trials: int | None = None) -> "Surrogate":
        """The surrogate of a search's first `trials`, or of all."""
        if Features not in search.scratch:
            search.scratch[Features] = Features(search.space)
        return cls(search.scratch[Features], search.history[:trials])

    def fit(self) -> np.ndarray:
        """The likeliest weights: each gene's reach, each gene's trend, interactions, noise.

        Newton's method on their logarithms, with the average information for the curvature
        (Gilmour, Thompson and Cullis, 1995). A prior keeps them sensible while trials are few.
        """
        genes = len(self.features.firsts)
        counts = [genes, genes, 1, 1]
        # Between the values of a list, much can change that looks like noise.
        noise = 0.006 if any(self.features.space.fine) else 0.015
        prior = np.log(np.repeat([1.5 / genes, 2.8 / genes, 1.5, noise], counts))
        kinds = np.repeat(np.eye(4), counts, axis=0)

        def times_prior_covariance(columns: np.ndarray) -> np.ndarray:
            # Weights of a kind move partly together, so that many genes can learn from few trials.
            return 2.0 * columns + 0.25 * kinds @ (kinds.T @ columns)

        logs = prior.copy()
        for step in NEWTON_STEPS:
            gradient, factor = self.slopes(np.exp(logs))
            # By Woodbury's identity there is one equation for each trial, however many the genes.
            move, scaled = times_prior_covariance(gradient), times_prior_covariance(factor.T)
            move -= logs - prior
            move -= scaled @ np.linalg.solve(np.eye(len(factor)) + factor @ scaled, factor @ move)
            logs += step * move.clip(-1, 1)
        return np.exp(logs)

    def slopes(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log likelihood's gradient by the log weights, and F, with F.T @ F its curvature."""
        rows = self.rows
        reach, trend, signal, noise = self.unpack(weights)
        radius = _radius(rows, rows, reach)
        decay = signal * np.exp(-radius)
        interactions = (1 + radius) * decay
        covariance = interactions + (rows * trend) @ rows.T + LEVEL
        root = _inverse_root(covariance + np.diag(noise + self.doubt))
        inverse = root.T @ root
        pull = inverse @ self.values

        def by_gene(columns: np.ndarray) -> np.ndarray:
            return np.add.reduceat(columns, self.features.firsts, axis=-1)

        def by_distance(pairs: np.ndarray) -> np.ndarray:
            # For each row and column, the sum over pairs of the squared difference, multiplied out.
            squares = rows**2 * pairs.sum(1)[:, None] - 2 * rows * (pairs @ rows) + pairs @ rows**2
            return by_gene(-1.5 * reach * squares)

        # With D the covariance's derivative by one weight: D @ pull, and the trace of inverse @ D.
        by_trend = by_gene(rows * trend * (pull @ rows))
        moved = np.column_stack(
            [by_distance(decay * pull), by_trend, interactions @ pull, noise * pull]
        )
        traces = np.hstack(
            [
                by_distance(decay * inverse).sum(0),
                by_gene(trend * (inverse @ rows * rows).sum(0)),
                (inverse * interactions).sum(),
                inverse.diagonal() @ noise,
            ]
        )
        return (pull @ moved - traces) / 2, root @ moved / math.sqrt(2)

    def unpack(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, np.ndarray]:
        """Each column's reach and trend, the size of the interactions, and each trial's noise."""
        reach, trend = weights[:-2].reshape(2, -1).repeat(self.features.widths, axis=1)
        return reach, trend, weights[-2], weights[-1] * self.noise


def fitted_weights(search: State) -> np.ndarray:
    """The weights, fitted afresh at 8, 10, 12, 14, 16, 20, 24... trials.

    No fit builds on an earlier one, so a resumed search finds the same weights with one fit.
    """
    trials = len(search.history)
    trials -= trials % 2 ** max(trials.bit_length() - 3, 0)
    if (Surrogate, trials) not in search.scratch:
        search.scratch[Surrogate, trials] = Surrogate.of(search, trials).fit()
    return search.scratch[Surrogate, trials]


class Belief:
    """What the surrogate expects of any genome, while the genomes in `waiting` have no result."""

    def __init__(self, surrogate: Surrogate, weights: np.ndarray, waiting: list[Genome]) -> None:
        self.features, self.rows, known = surrogate.features, surrogate.rows, len(surrogate.rows)
        self.reach, self.trend, self.signal, noise = surrogate.unpack(weights)
        self.noise, waiting = weights[-1], waiting[-BEST:]
        if waiting:
            self.rows = np.vstack([self.rows, self.features(np.array(waiting))])
        covariance = self.covariance(self.rows)
        noise = np.r_[noise + surrogate.doubt, [self.noise] * len(waiting)]
        self.root = _inverse_root(covariance + np.diag(noise))
        # Suppose that each waiting trial disappoints by half a deviation, so the next one differs.
        self.surprises = np.r_[self.root[:known, :known] @ surrogate.values, [0.5] * len(waiting)]
        supposed = covariance[known:] @ (self.surprises @ self.root)
        self.goal = np.r_[surrogate.values, supposed].min() - MARGIN
        # Bold while little is known, and then ever more intent on the best region.
        self.daring = 1.2 * (25 / min(known, 60)) ** 0.5

    def covariance(self, rows: np.ndarray) -> np.ndarray:
        """How alike these rows' errors are to the trials': a Matérn 3/2 kernel plus the trends."""
        radius = _radius(rows, self.rows, self.reach)
        trends = rows @ (self.rows * self.trend).T
        return self.signal * (1 + radius) * np.exp(-radius) + trends + LEVEL

    def predict(self, genomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each genome's expected value, on the scale of `warp`, and its standard deviation."""
        rows = self.features(genomes)
        explained = self.covariance(rows) @ self.root.T
        # Noise is included, because a lucky error counts as an improvement too.
        before = self.signal + rows**2 @ self.trend + LEVEL + self.noise
        return explained @ self.surprises, np.sqrt(before - np.vecdot(explained, explained))

    def promise(self, genomes: np.ndarray) -> np.ndarray:
        """Each genome's expected improvement (Jones, Schonlau and Welch, 1998)."""
        mean, deviation = self.predict(genomes)
        spread = self.daring * deviation
        score = (self.goal - mean) / spread
        return spread * (score * ndtr(score) + np.exp(-(score**2) / 2) / math.sqrt(math.tau))


def _radius(first: np.ndarray, second: np.ndarray, reach: np.ndarray) -> np.ndarray:
    squares = first @ (second * (-6 * reach)).T
    squares += (first**2 @ (3 * reach))[:, None]
    squares += second**2 @ (3 * reach)
    return np.sqrt(np.abs(squares, out=squares), out=squares)  # rounding can dip below zero


def _inverse_root(covariance: np.ndarray) -> np.ndarray:
    """The inverse of the Cholesky factor. The noise keeps the matrix positive definite."""
    factor, _ = lapack.dpotrf(covariance, lower=True)
    return lapack.dtrtri(factor, lower=True)[0]
