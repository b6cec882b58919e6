"""The whole idea of evolutionary search. Read space, trial, operators, strategy and loop, in order.

Of `Space`, you need only `decode` and `sample` at first.
Then read `strategies/genetic.py`, which puts the operators together.
"""

from evo_lib.evolution import operators

__all__ = ["operators"]
