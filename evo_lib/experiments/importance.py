"""Which genes matter: how much the error changes when one gene alone is drawn again.

This is Sobol's total effect, in Jansen's form, scaled so that the genes' shares add up to one.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from evo_lib import checks
from evo_lib.evolution.space import Space
from evo_lib.experiments.landscape import Landscape
from evo_lib.running.history import History

MOST_TRIALS = 1000
PROBES = 300  # random genomes on which each gene is drawn again
STAIRS = 10  # the most steps in a gene's staircase
WILD = 10  # an error counts at most this many times the range of the best 95%


def importance(source: History | Landscape) -> dict[str, float]:
    """Each gene's share of the variation in error, largest first; all zero if nothing varies.

    A landscape gives the shares directly. From a search they are estimated with a model fitted to
    its trials, so they are rough until it has several trials for each gene.
    """
    checks.instance("source", source, (History, Landscape), "a Search or a Landscape")
    if isinstance(source, History):
        effects = _estimated_effects(source)
    else:
        errors = np.ma.array(source.metrics["error"] * 1.0, mask=~source.allowed)
        errors[~errors.mask] = _tamed(errors.compressed())
        effects = np.array([errors.var(axis=gene).mean() for gene in range(errors.ndim)])
    shares = (effects / (effects.sum() or 1)).tolist()
    return dict(sorted(zip(source.space.names, shares, strict=True), key=lambda pair: -pair[1]))


def _estimated_effects(search: History) -> np.ndarray:
    trials, space, sizes = list(search.history), search.space, search.space.sizes
    if len(trials) > MOST_TRIALS:  # the early ones are spread most widely, so they tell most
        places = np.geomspace(1, len(trials), 2 * MOST_TRIALS, dtype=int)  # many fall together
        trials = [trials[place - 1] for place in np.unique(places)]
    errors, effects = _tamed(np.array([trial.error for trial in trials])), np.zeros(len(sizes))
    if len(set(errors)) < 2:
        return effects
    predict = _fit(_visible(space, np.array([trial.genome for trial in trials])), errors, sizes)
    rng = np.random.default_rng(0)
    genomes = np.array([space.sample(rng) for _ in range(PROBES)])
    before = predict(_visible(space, genomes))
    for gene in range(len(sizes)):
        redrawn = genomes.copy()
        redrawn[:, gene] = rng.integers(sizes[gene], size=PROBES)
        changes = predict(_visible(space, redrawn)) - before
        if space.constraints:
            changes = changes[list(map(space.allows, redrawn.tolist()))]
        effects[gene] = np.sum(changes**2) / max(len(changes), 1)
    return effects


def _visible(space: Space, genomes: np.ndarray) -> np.ndarray:
    """The genomes with each absent gene in its middle, where it can explain nothing."""
    if not space.conditional:
        return genomes
    return np.where(list(map(space.present, genomes.tolist())), genomes, np.array(space.sizes) // 2)


def _fit(genomes: np.ndarray, errors: np.ndarray, sizes: tuple[int, ...]) -> Callable[..., Any]:
    """A staircase for each gene, and a forest for what the genes do together.

    Related trials share many genes, and a forest alone would credit a few of them with everything.
    """
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.linear_model import Lasso

    steps = {(gene, size * at // STAIRS) for gene, size in enumerate(sizes) for at in range(STAIRS)}
    genes, edges = np.transpose(sorted(steps))
    lasso = Lasso(alpha=0.0005, tol=1e-3, max_iter=20_000)
    heights = lasso.fit(genomes[:, genes] >= edges, errors).coef_
    used = heights != 0
    genes, edges, heights = genes[used], edges[used], heights[used]

    def climb(rows: np.ndarray) -> np.ndarray:
        return (rows[:, genes] >= edges) @ heights

    forest = ExtraTreesRegressor(n_estimators=20, max_depth=10, random_state=0)
    forest.fit(genomes, errors - climb(genomes))

    def predict(rows: np.ndarray) -> np.ndarray:
        cells = rows.astype(np.float32)  # tree by tree, because the forest's checks take far longer
        rests = [tree.predict(cells, check_input=False) for tree in forest]
        return climb(rows) + np.mean(rests, axis=0)

    return predict


def _tamed(errors: np.ndarray) -> np.ndarray:
    """Errors from 0 to 1. Failures count as worst, and a few wild values cannot drown the rest."""
    succeeded = np.isfinite(errors)
    known = errors[succeeded].astype(float)
    if not known.size or known.min() == known.max():
        return (~succeeded).astype(float)
    low, usual, high = np.quantile(known, [0, 0.95, 1], method="lower")
    span = min(high - low, WILD * (usual - low) or math.inf)
    return np.minimum((np.where(succeeded, errors, math.inf) - low) / span, 1)
