"""Evolutionary search. Read space, trial, operators, strategies and search, in that order."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["operators"])
