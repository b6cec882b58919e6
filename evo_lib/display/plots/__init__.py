"""Plots of a search, a comparison or a sweep. Each takes `ax=` and returns the Axes."""

from evo_lib.display.plots.course import convergence, diversity, family_tree

__all__ = ["convergence", "diversity", "family_tree"]
