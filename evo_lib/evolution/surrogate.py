"""A Gaussian process that predicts errors from genomes (Rasmussen and Williams, 2006)."""

import math

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import ndtr

from evo_lib.evolution.space import Space


def warp(errors: np.ndarray) -> np.ndarray:
    """Standardised errors that keep the good ones apart; a failure counts as the worst."""
    succeeded = np.isfinite(errors)
    if not succeeded.any():
        return np.zeros(len(errors))
    scaled = errors[succeeded] / (np.abs(errors[succeeded]).max() or 1)
    gaps = scaled - scaled.min()
    levels = np.unique(gaps)
    values = np.zeros(len(errors))
    if len(levels) > 1:
        values[succeeded] = np.log(gaps + levels[max(1, len(levels) // 5)])
    values[~succeeded] = values[succeeded].max() + 1
    return (values - values.mean()) / (values.std() or 1)


class Surrogate:
    def __init__(self, space: Space, genomes: np.ndarray, errors: np.ndarray) -> None:
        self.ordered, self.spans = np.array(space.ordered), np.maximum(np.array(space.sizes) - 1, 1)
        self.genomes, self.values = genomes, warp(errors)

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        steps = (first[:, None] - second) / self.spans
        return np.where(self.ordered, steps**2, (steps != 0) / 2)

    def fit(self) -> np.ndarray:
        distances = self.distances(self.genomes, self.genomes)
        genes, count = len(self.spans), len(self.values)
        prior = np.array([math.log(5 / genes)] * genes + [0, -4])

        def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
            weights, (signal, noise) = np.exp(logs[:-2]), np.exp(logs[-2:])
            radius = np.sqrt(5 * distances @ weights)
            kernel = signal * matern(radius)
            factor, _ = lapack.dpotrf(kernel + noise * np.eye(count), lower=True)
            root, _ = lapack.dtrtri(factor, lower=True)
            inverse = root.T @ root
            alpha = inverse @ self.values
            pull = (inverse - np.outer(alpha, alpha)) / 2
            slope = pull * (-5 / 6 * signal) * (1 + radius) * np.exp(-radius)
            by_gene = weights * (slope.ravel() @ distances.reshape(-1, genes))
            gradient = np.r_[by_gene, (pull * kernel).sum(), noise * pull.trace()] + logs - prior
            misfit = alpha @ self.values / 2 + np.log(factor.diagonal()).sum()
            return misfit + ((logs - prior) ** 2).sum() / 2, gradient

        bounds = np.c_[prior - 5, prior + 5]
        return np.exp(minimize(cost, prior, jac=True, bounds=bounds, options={"maxiter": 10}).x)

    def choose(self, settings: np.ndarray, pool: np.ndarray, count: int) -> list[int]:
        weights, (signal, noise) = settings[:-2], settings[-2:]
        both = np.r_[self.genomes, pool]
        kernel = signal * matern(np.sqrt(5 * self.distances(both, self.genomes) @ weights))
        known = len(self.values)
        factor, _ = lapack.dpotrf(kernel[:known] + noise * np.eye(known), lower=True)
        root, _ = lapack.dtrtri(factor, lower=True)
        explained = kernel[known:] @ root.T
        gain = self.values.min() - explained @ (root @ self.values)
        spread = np.sqrt(np.maximum(signal - (explained**2).sum(1), 1e-12))
        score = gain / spread
        promise = gain * ndtr(score) + spread * np.exp(-(score**2) / 2) / math.sqrt(math.tau)
        return np.argsort(-promise, kind="stable")[:count].tolist()


def matern(radius: np.ndarray) -> np.ndarray:
    return (1 + radius + radius**2 / 3) * np.exp(-radius)
