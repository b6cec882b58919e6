"""The recorded metrics of every genome in a space: ground truth, and an instant objective."""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evo_lib import checks, files
from evo_lib.evolution.space import Params, Space, as_space
from evo_lib.evolution.trial import as_metrics
from evo_lib.experiments.jobs import Batch, run_jobs
from evo_lib.experiments.significance import settled
from evo_lib.running.digests import digest
from evo_lib.running.evaluation import Evaluation, Job
from evo_lib.running.sameness import identify

if TYPE_CHECKING:
    import pandas as pd

VERSION = 1
MOST_SETTINGS = 2_000_000
Genes = Space | Mapping[str, Iterable[Any]]
_unfinished: dict[tuple[str, Space, str], dict[int, Any]] = {}  # recordings that were cut short


class Landscape:
    """The metrics of every setting in a space. Called with params, it looks them up.

    Make one with `Landscape.record(space, objective)`, or from `metrics`: arrays with one axis for
    each gene, where NaN marks a failure. `metric` names the one that serves as the error, and
    `labels` say in words what each one measures.
    """

    recorded = True

    def __init__(
        self,
        space: Genes,
        metrics: Mapping[str, Any],
        metric: str = "error",
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self.space = as_space(space)
        checks.instance("metrics", metrics, Mapping, "a dict from names to arrays")
        checks.whole("the number of metrics", len(metrics), 1)
        checks.instance("labels", labels, Mapping | None, "a dict from metrics to text")
        self._stored = {name: _table(name, metrics[name], self.space) for name in metrics}
        self.metric, self.labels = checks.choice("metric", metric, self._stored), dict(labels or {})
        for text in (*self.labels, *self.labels.values()):
            checks.instance("labels", text, str, "text")
        self.metrics = {**self._stored, "error": self._stored[metric]}
        self.label = f"recorded {self.labels.get(metric, metric)}"

    @classmethod
    def record(
        cls,
        space: Genes,
        objective: Callable[[Params], Any],
        path: files.PathLike | None = None,
        *,
        workers: Any = None,
        progress: bool = True,
    ) -> "Landscape":
        """Evaluate every setting, keep the metrics that are numbers, and save them to `path`.

        workers: a number, an executor or a dask client; by default, every core if the work is long.
        An objective with `along_epochs`, as ours have, trains once for all the values of "epochs".
        With a `path`, the same call in the same kernel goes on after an interrupt or an error.
        """
        space = as_space(space)
        checks.instance("objective", objective, Callable, "a function of params")
        checks.whole("the number of settings in space", space.size, 1, MOST_SETTINGS)
        if path is not None:  # better to fail now than after the work
            files.write_atomically(files.as_path(path).with_name(".evo_lib-check"), b"").unlink()
        ladder = "epochs" in space.names and _trains_along_epochs(objective)
        starts = space.narrow(epochs=space["epochs"][-1:]) if ladder else space
        evaluate = partial(_evaluate, objective, starts, space["epochs"] if ladder else None)
        batch = Batch(evaluate, getattr(objective, "releases_gil", False))
        finished: dict[int, Any] = {}
        if path is not None:
            parts = identify(objective)
            finished = _unfinished.setdefault((str(path), space, digest(parts)), {})
        results = run_jobs(batch, list(starts.genomes()), workers, "run", progress, finished)
        rows = [row for rungs in results for row in rungs]
        metrics = {}
        for name in dict.fromkeys(name for row in rows for name in row):
            table = np.array([row.get(name, math.nan) for row in rows]).reshape(*starts.sizes, -1)
            if ladder:
                table = table.swapaxes(space.names.index("epochs"), -1)
            metrics[name] = table[..., 0]
        label = str(getattr(objective, "label", "error")).removeprefix("recorded ")
        landscape = cls(space, metrics, labels={"error": label})
        if path is not None:
            landscape.save(path)
        finished.clear()
        return landscape

    def __call__(self, params: Params) -> dict[str, Any]:
        genome = self.space.encode(params)
        return {name: table.item(genome) for name, table in self.metrics.items()}

    @cached_property
    def _sorted_errors(self) -> np.ndarray:
        errors = self.metrics["error"]
        return np.sort(errors[np.isfinite(errors)])

    @cached_property
    def _settled_errors(self) -> np.ndarray:
        return settled(self._sorted_errors)

    @property
    def optimum(self) -> float | None:
        """The lowest error of any setting, or None if they all failed."""
        return self.threshold(0)

    @property
    def best_params(self) -> Params:
        """The setting with the lowest error; among equals, the first."""
        if self.optimum is None:
            raise ValueError("There is no best setting, because every one failed.")
        return self.space.decode(tuple(np.argwhere(self.metrics["error"] == self.optimum)[0]))

    def rank(self, error: float) -> int:
        """1 plus the number of settings with a lower error. A failure ranks last."""
        checks.instance("error", error, (int, float, np.integer, np.floating), "a number")
        return int(self._settled_errors.searchsorted(settled(error))) + 1

    def threshold(self, share: float) -> float | None:
        """The error that puts a setting among the best `share`, such as 0.01, of all."""
        count = max(1, round(checks.number("share", share, 0, 1) * self.space.size))
        best = self._sorted_errors[:count]
        return float(best[-1]) if best.size else None

    def scored_by(self, metric: str) -> "Landscape":
        """The same recording, with another of its metrics as the error."""
        return Landscape(self.space, self._stored, metric, self.labels)

    def within(self, space: Genes) -> "Landscape":
        """The part that lies in a narrower space, with that part's own optimum and ranks."""
        space, metrics = as_space(space), self._stored
        if space != self.space:
            if set(space.names) != set(self.space.names):
                allowed = f"made of the recorded genes {list(self.space.names)}"
                raise ValueError(checks.refusal("space", allowed, list(space.names)))
            kept = [[self.space.position(name, value) for value in space[name]] for name in space]
            axes = [self.space.names.index(name) for name in space]
            metrics = {name: metrics[name].transpose(axes)[np.ix_(*kept)] for name in metrics}
        return Landscape(space, metrics, self.metric, self.labels)

    def to_frame(self) -> "pd.DataFrame":
        """One row of metrics for each setting, indexed by the genes."""
        import pandas as pd

        genes = self.space.describe()
        index = pd.MultiIndex.from_product(list(genes.values()), names=list(genes))
        return pd.DataFrame({name: table.ravel() for name, table in self.metrics.items()}, index)

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        digest = hashlib.sha256(ascii(self.space.describe()).encode())
        for table in self.metrics.values():
            digest.update(table.tobytes())
        return {"landscape": digest.hexdigest()[:16], "metric": self.metric}

    def save(self, path: files.PathLike) -> Path:
        """Write a `.npz` file. Values such as tuples become text; `within` brings them back."""
        header = {"space": self.space.describe(), "metrics": list(self._stored)}
        header |= {"metric": self.metric, "labels": self.labels}
        arrays = {f"metric_{at}": table for at, table in enumerate(self._stored.values())}
        return files.save_archive(path, "landscape", VERSION, header, arrays)

    @classmethod
    def load(cls, path: files.PathLike) -> "Landscape":
        """Read a file that `save` or `record` wrote."""

        def build(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> "Landscape":
            space, names = Space(header["space"]), header["metrics"]
            # Were Space to reorder the values, each error would land on another setting.
            if repr(space.describe()) != repr(header["space"]):
                raise ValueError("its genes hold values that are repeated or out of order")
            if not isinstance(names, list) or not len(names) == len(set(names)) == len(arrays):
                raise ValueError("its metrics do not match its arrays")
            metrics = {name: arrays[f"metric_{at}"] for at, name in enumerate(names)}
            return cls(space, metrics, header["metric"], header["labels"])

        return files.load_archive(path, "landscape", VERSION, build)

    def __repr__(self) -> str:
        failures = self.space.size - len(self._sorted_errors)
        lines = [f"A landscape of {self.space.size:,} recorded settings, {failures:,} failed."]
        if self.optimum is not None:
            setting = ", ".join(f"{name}={value!r}" for name, value in self.best_params.items())
            lines.append(f"Lowest {self.label}: {self.optimum:.4g}, at {setting}")
        return "\n".join([*lines, f"Metrics: {', '.join(self.metrics)}"])


def _trains_along_epochs(objective: Any) -> bool:
    """Not so for a subclass with a `__call__` of its own, which the inherited method would skip."""
    classes = map(vars, type(objective).__mro__)
    return "along_epochs" in next(own for own in classes if {"__call__", "along_epochs"} & set(own))


def _evaluate(objective: Any, space: Space, epochs: tuple | None, genome: tuple) -> list[Params]:
    """The numbers that one setting gives: once, or after each of the `epochs`."""
    params = space.decode(genome)
    if epochs is None:
        results = [Evaluation(objective)(Job(params)).metrics]
    else:
        results = [as_metrics(result) for result in objective.along_epochs(params, list(epochs))]
    return [{name: v for name, v in row.items() if isinstance(v, int | float)} for row in results]


def _table(name: str, values: Any, space: Space) -> np.ndarray:
    checks.instance("a metric's name", name, str, "text")
    table = np.asarray(values)
    if table.shape != space.sizes or table.dtype.kind not in "biuf":
        allowed, found = f"numbers of shape {space.sizes}", f"{table.dtype} {table.shape}"
        raise ValueError(checks.refusal(f"metric {name!r}", allowed, found))
    table = np.where(np.isfinite(table), table, math.nan) if table.dtype.kind == "f" else table * 1
    table.flags.writeable = False  # the optimum and ranks are worked out only once
    return table
