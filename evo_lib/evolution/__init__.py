"""Evolutionary search. Read space, trial, operators, strategies and search, in that order."""
