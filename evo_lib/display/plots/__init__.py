"""Plots of a search, a comparison or a sweep. Each takes `ax=` and returns the Axes."""

from evo_lib.display.plots.contests import comparison, distributions, ranks, success, sweep
from evo_lib.display.plots.course import convergence, diversity, family_tree
from evo_lib.display.plots.genes import importance, pareto, population
from evo_lib.display.plots.networks import networks
from evo_lib.display.plots.surrogate import belief
from evo_lib.display.plots.terrain import landscape_slice
from evo_lib.display.plots.training import learning_curves, schedule

__all__ = [
    "belief",
    "comparison",
    "convergence",
    "distributions",
    "diversity",
    "family_tree",
    "importance",
    "landscape_slice",
    "learning_curves",
    "networks",
    "pareto",
    "population",
    "ranks",
    "schedule",
    "success",
    "sweep",
]
