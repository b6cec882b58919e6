"""The tables that need no download: People, and the small ones that come with scikit-learn."""

from collections.abc import Callable
from functools import partial

import numpy as np

from evo_lib.dataset.loading import load
from evo_lib.dataset.people import people
from evo_lib.dataset.table import Dataset


def _from_scikit_learn(name: str, target: str) -> Dataset:
    from sklearn import datasets

    loader = getattr(datasets, "load_" + name.lower().replace(" ", "_"))
    table = loader(as_frame=True, **({"scaled": False} if name == "Diabetes" else {}))
    labels = np.take(table.target_names, table.target) if "target_names" in table else table.target
    return load(table.data.assign(**{target: labels}), target, name=name)


_TARGETS = {
    "Iris": "species",
    "Wine": "cultivar",
    "Breast cancer": "diagnosis",
    "Digits": "digit",
    "Diabetes": "progression",
}
TABLES: dict[str, Callable[[], Dataset]] = {"People": people} | {
    name: partial(_from_scikit_learn, name, target) for name, target in _TARGETS.items()
}
