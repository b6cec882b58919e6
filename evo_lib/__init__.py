"""Evolutionary hyperparameter search for JupyterLab. Start with `evo_lib.Workbench()`."""

import lazy_loader

# The public names are listed in __init__.pyi, and each is imported when first used: torch,
# numba and scikit-learn take seconds to load, and many programs need none of them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"
