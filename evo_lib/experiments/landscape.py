"""The recorded metrics of every genome in a space: ground truth, and an instant objective."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evo_lib import checks, files
from evo_lib.evolution.space import Params, Space, as_space
from evo_lib.experiments import grid, recording
from evo_lib.rounding import settled
from evo_lib.running.history import History
from evo_lib.running.objective import Traits
from evo_lib.text import format_number

if TYPE_CHECKING:
    import pandas as pd

Genes = Space | Mapping[str, Any]
FORMAT = 2  # docs/formats.md describes both versions


class Landscape:
    """The metrics of every setting in a space. Called with params, it looks them up.

    Make one with `Landscape.record(space, objective)`, or from `metrics`: arrays with one axis for
    each gene, where NaN marks a failure. `metric` names the one that serves as the error, and
    `labels` say in words what each one measures. If `maximized`, "error" is minus a score.
    """

    recorded = True

    def __init__(
        self,
        space: Genes,
        metrics: Mapping[str, Any],
        metric: str = "error",
        labels: Mapping[str, str] | None = None,
        maximized: bool = False,
    ) -> None:
        self.space = grid.listed(as_space(space))
        checks.instance("metrics", metrics, Mapping, "a dict from names to arrays")
        checks.whole("the number of metrics", len(metrics), 1)
        checks.instance("labels", labels, Mapping | None, "a dict from metrics to text")
        self._stored = {name: grid.as_table(name, metrics[name], self.space) for name in metrics}
        self.metric, self.labels = checks.choice("metric", metric, self._stored), dict(labels or {})
        for text in (*self.labels, *self.labels.values()):
            checks.instance("labels", text, str, "text")
        self.metrics = {**self._stored, "error": self._stored[metric]}
        self.label = f"recorded {self.labels.get(metric, metric)}"
        self._error_is_score = checks.flag("maximized", maximized)
        self.maximized = maximized and metric == "error"
        if self.space.conditional:
            errors = self.metrics["error"]
            of_stand_ins = errors.flat[self.stand_ins[self.allowed]]
            if not np.array_equal(of_stand_ins, errors[self.allowed], equal_nan=True):
                raise ValueError("The errors differ with a gene that `When` makes absent")

    @classmethod
    def record(
        cls,
        space: Genes,
        objective: Callable[[Params], Any],
        path: files.PathLike | None = None,
        *,
        workers: Any = None,
        progress: bool = True,
        check_objective: bool = True,
    ) -> "Landscape":
        """Evaluate every setting, keep the metrics that are numbers, and save them to `path`.

        workers: as for `compare`.
        An objective with `along_epochs`, as ours have, trains once for all the values of "epochs".
        With a `path`, the same call goes on after an interrupt, an error or a crash. It first makes
        sure that the objective is the same, unless `check_objective` is False.
        """
        space = grid.listed(as_space(space))
        checks.instance("objective", objective, Callable, "a function of params")
        checks.flag("check_objective", check_objective)
        notes = None if path is None else Path(f"{files.as_path(path)}.unfinished")
        metrics = recording.record(space, objective, notes, check_objective, workers, progress)
        traits = Traits.of(objective)
        labels = {"error": traits.label.removeprefix("recorded ")}
        landscape = cls(space, metrics, labels=labels, maximized=traits.maximized)
        if path is not None and notes is not None:
            landscape.save(path)
            notes.unlink()
        return landscape

    def __call__(self, params: Params) -> dict[str, Any]:
        genome = self.space.encode(params)
        return {name: table.item(genome) for name, table in self.metrics.items()}

    @cached_property
    def errors(self) -> np.ndarray:
        """The error of each setting, lowest first. A failure's is infinite."""
        errors = self.metrics["error"][self.counted]
        return np.sort(np.where(np.isfinite(errors), errors, math.inf))

    @cached_property
    def stand_ins(self) -> np.ndarray:
        return grid.stand_ins(self.space)

    @property
    def allowed(self) -> np.ndarray:
        return self.stand_ins != grid.FORBIDDEN

    @cached_property
    def counted(self) -> np.ndarray:
        """True for one genome of each setting that the space allows."""
        return self.stand_ins == np.arange(self.stand_ins.size).reshape(self.space.sizes)

    @cached_property
    def _settled_errors(self) -> np.ndarray:
        return settled(self.errors[np.isfinite(self.errors)])

    @property
    def optimum(self) -> float | None:
        """The lowest error of any setting, or None if they all failed."""
        return self.threshold(0)

    @property
    def best_params(self) -> Params:
        """The setting with the lowest error; among equals, the first."""
        if self.optimum is None:
            raise ValueError("There is no best setting, because every one failed.")
        best = np.argwhere((self.metrics["error"] == self.optimum) & self.counted)[0]
        return self.space.decode(tuple(best))

    def rank(self, error: float) -> int:
        """1 plus the number of settings with a lower error. A failure ranks last."""
        return self._count_below(error, "left") + 1

    def share(self, error: float) -> float:
        """The share of settings with this error or a lower one: a random trial's chance of it."""
        return self._count_below(error, "right") / len(self.errors)

    def _count_below(self, error: float, side: Any) -> int:
        checks.instance("error", error, (int, float, np.integer, np.floating), "a number")
        return int(self._settled_errors.searchsorted(settled(error), side))

    def threshold(self, share: float) -> float | None:
        """The error that puts a setting among the best `share`, such as 0.01, of all.

        Settings often tie, so more may reach it: `landscape.share(error)` says how many do.
        """
        count = max(1, round(checks.number("share", share, 0, 1) * len(self.errors)))
        count = min(count, len(self._settled_errors))
        return float(self.errors[count - 1]) if count else None

    def scored_by(self, metric: str) -> "Landscape":
        """The same recording, with another of its metrics as the error."""
        return Landscape(self.space, self._stored, metric, self.labels, self._error_is_score)

    def within(self, space: Genes) -> "Landscape":
        """The part that lies in a narrower space, with that part's own optimum and ranks."""
        space = grid.listed(as_space(space))
        if space is self.space:
            return self
        if set(space.names) != set(self.space.names):
            allowed = f"made of the recorded genes {list(self.space.names)}"
            raise ValueError(checks.refusal("space", allowed, list(space.names)))
        kept = [self._positions(name, space[name]) for name in space]
        axes = [self.space.names.index(name) for name in space]
        metrics = {
            name: table.transpose(axes)[np.ix_(*kept)] for name, table in self._stored.items()
        }
        return Landscape(space, metrics, self.metric, self.labels, self._error_is_score)

    def _positions(self, name: str, gene: Any) -> Sequence[int]:
        # Compared as text, because a file has text for tuples.
        if repr(grid.values_of(gene)) == repr(grid.values_of(self.space[name])):
            return range(len(gene))
        return [self.space.position(name, gene[at]) for at in range(len(gene))]

    def to_frame(self) -> "pd.DataFrame":
        """One row of metrics for each setting, indexed by the genes."""
        import pandas as pd

        values = [grid.values_of(self.space[name]) for name in self.space]
        index = pd.MultiIndex.from_product(values, names=self.space.names)
        frame = pd.DataFrame({name: table.ravel() for name, table in self.metrics.items()}, index)
        if self.maximized:
            frame = frame.assign(score=-frame["error"]).drop(columns="error")
        return frame[self.counted.ravel()]

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        digest = hashlib.sha256(ascii(self.space.describe()).encode())
        for table in self.metrics.values():
            digest.update(table.tobytes())
        return {"landscape": digest.hexdigest()[:16], "metric": self.metric}

    def save(self, path: files.PathLike) -> Path:
        """Write a `.npz` file. Values such as tuples become text; `within` brings them back."""
        header = {
            "space": self.space.describe(),
            "metrics": list(self._stored),
            "metric": self.metric,
            "labels": self.labels,
            "maximized": self._error_is_score,
        }
        arrays = {f"metric_{at}": table for at, table in enumerate(self._stored.values())}
        arrays["allowed"] = self.allowed  # a file holds no code, but a constraint's answers
        return files.save_archive(path, "landscape", FORMAT, header, arrays)

    @staticmethod
    def load(path: files.PathLike) -> "Landscape":
        """Read a file that `save` or `record` wrote."""
        return files.load_archive(path, "landscape", FORMAT, _build)

    def __repr__(self) -> str:
        failures = np.isinf(self.errors).sum()
        lines = [f"A landscape of {len(self.errors):,} recorded settings, {failures:,} failed."]
        if self.optimum is not None:
            setting = ", ".join(f"{name}={value!r}" for name, value in self.best_params.items())
            best = format_number(Traits.of(self).shown(self.optimum))
            lines.append(f"Best {self.label}: {best}, at {setting}")
        return "\n".join([*lines, f"Metrics: {', '.join(self.metrics)}"])


def _build(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Landscape:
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
    return Landscape(space, metrics, header["metric"], header["labels"], maximized)


def _is_allowed(space: Space, allowed: np.ndarray, params: Params) -> bool:
    return bool(allowed[space.encode(params)])


def ground_truth(searches: Sequence[History]) -> tuple[Landscape | None, float | None]:
    """The landscape that the searches ran on and the lowest error in their space, where known."""
    if not searches:
        return None, None
    space, objective, traits = searches[0].space, searches[0].objective, searches[0].traits
    for other in searches:
        alike = other.traits.label == traits.label and other.traits.optimum == traits.optimum
        if not alike or (other.space is not space and other.space != space):
            return None, None
    if isinstance(objective, Landscape):
        landscape = objective.within(space)
        return landscape, landscape.optimum
    # An optimum that the space leaves out would be a goal that no strategy can reach.
    return None, traits.optimum if traits.space in (None, space) else None
