"""The whole idea of evolutionary search. Read space, trial, operators, strategy and loop, in order.

Then read `strategies/genetic.py`, which puts the operators together.
"""
