"""A landscape's file. docs/formats.md describes both versions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from evo_lib import files
from evo_lib.evolution.space import Params, Space
from evo_lib.experiments import grid

T = TypeVar("T")
VERSION = 2


def save(
    path: files.PathLike,
    space: Space,
    metrics: dict[str, np.ndarray],
    allowed: np.ndarray,
    about: dict[str, Any],
) -> Path:
    header = {"space": space.describe(), "metrics": list(metrics), **about}
    arrays = {f"metric_{at}": table for at, table in enumerate(metrics.values())}
    arrays["allowed"] = allowed  # a file holds no code, but a constraint's answers
    return files.save_archive(path, "landscape", VERSION, header, arrays)


def load(path: files.PathLike, make: Callable[..., T]) -> T:
    """Return `make(space, metrics, metric, labels, maximized)`."""

    def build(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> T:
        space, names = Space.from_description(header["space"]), header["metrics"]
        # Were Space to reorder the values, each error would land on another setting.
        if repr(space.describe()) != repr(header["space"]):
            raise ValueError("its genes hold values that are repeated or out of order")
        maximized = False
        if header["version"] > 1:
            maximized = header["maximized"]
            allowed = grid.as_table("allowed", arrays.pop("allowed"), space)
            if not allowed.all():
                space = space.where(partial(_is_allowed, space, allowed))
        if not isinstance(names, list) or not len(names) == len(set(names)) == len(arrays):
            raise ValueError("its metrics do not match its arrays")
        metrics = {name: arrays[f"metric_{at}"] for at, name in enumerate(names)}
        return make(space, metrics, header["metric"], header["labels"], maximized)

    return files.load_archive(path, "landscape", VERSION, build)


def _is_allowed(space: Space, allowed: np.ndarray, params: Params) -> bool:
    return bool(allowed[space.encode(params)])
