"""A trained model: one or more networks, each with the encoding that it was trained on."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from evo_lib import checks, files
from evo_lib.dataset.encoding import Encoder
from evo_lib.dataset.reading.cells import Cells
from evo_lib.network import require_torch
from evo_lib.rounding import ALLOWANCE
from evo_lib.text import counted
from evo_lib.training import metrics
from evo_lib.training.intervals import Bootstrap
from evo_lib.training.stored import restore_networks, store_networks
from evo_lib.training.threads import side_by_side
from evo_lib.training.trained_network import Network

if TYPE_CHECKING:
    import torch

FORMAT = 2
CHUNK = 2**22  # encoded inputs held at a time
NARROWEST = 64  # a row with fewer inputs counts as this many


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained network, or an average of several, that answers in your own labels and units.

    Get one from `objective.fit(params)`, `tune(data).model` or `load_model(path)`. Its methods take
    raw rows as a DataFrame, a file or a list of dicts, or one row as a dict or Series. Columns may
    come in any order, with extra ones and blank cells. Unseen labels and numbers far outside the
    training rows get a prediction and a warning.
    """

    networks: tuple[Network, ...]
    shares: tuple[float, ...] = (1.0,)  # each network's part in the average
    class_weights: tuple[float, ...] | None = None  # multiply the probabilities in `predict`

    def __post_init__(self) -> None:
        object.__setattr__(self, "shares", _shares("shares", self.shares, len(self.networks)))
        if self.class_weights is not None:
            weights = _shares("class_weights", self.class_weights, len(self.classes))
            object.__setattr__(self, "class_weights", weights)
        if len({(one.target, one.task, one.classes) for one in self.encoders}) > 1:
            raise ValueError("Models can be averaged only if they have one target and its classes.")

    @classmethod
    def average(
        cls, models: Iterable["Model"], weights: Any = None, class_weights: Any = None
    ) -> "Model":
        """An ensemble that averages the models' probabilities or values, equally or by `weights`.

        It predicts the class with the largest product of probability and `class_weights`, which
        are the models' own unless given.
        """
        checks.instance("models", models, Iterable, "a list of Models")
        models = list(models)
        if not models or not all(isinstance(model, Model) for model in models):
            raise TypeError(checks.refusal("models", "a list of one or more Models", models))
        weights = _shares("weights", [1] * len(models) if weights is None else weights, len(models))
        if class_weights is None:
            class_weights, *others = {model.class_weights for model in models}
            if others:
                raise ValueError("The models weigh the classes differently. Give class_weights.")
        pairs = zip(models, weights, strict=True)
        shares = tuple(weight * share for model, weight in pairs for share in model.shares)
        networks = tuple(network for model in models for network in model.networks)
        return cls(networks, shares, class_weights)

    @cached_property
    def encoders(self) -> list[Encoder]:
        """The distinct encodings. The networks of one fold share theirs."""
        every = [network.encoder for network in self.networks]
        return [encoder for at, encoder in enumerate(every) if every.index(encoder) == at]

    @property
    def target(self) -> str:
        return self.encoders[0].target

    @property
    def task(self) -> str:
        return self.encoders[0].task

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.encoders[0].classes

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys(name for encoder in self.encoders for name in encoder.features))

    @property
    def weights(self) -> int:
        """The number of weights and biases."""
        return sum(network.weights for network in self.networks)

    def __repr__(self) -> str:
        return (
            f"<Model of {self.target!r} ({self.task}) from {len(self.features)} columns: "
            f"{counted(len(self.networks), 'network')}, {self.weights:,} weights>"
        )

    def predict(self, rows: Any) -> pd.Series:
        """The label or value for each row of a DataFrame or file, with the rows' index."""
        values, index = self._predict_and_warn(rows)
        if self.task != "regression":
            values = self.encoders[0].decode(metrics.decide(values, self.class_weights))
        return pd.Series(values, index, name=self.target)

    def predict_proba(self, rows: Any) -> pd.DataFrame:
        """The probability of each class, a column each, with the rows' order and index."""
        if self.task == "regression":
            raise ValueError(f"{self.target!r} is a number and has no classes. Use predict.")
        return pd.DataFrame(*self._predict_and_warn(rows), list(self.classes))

    def scores(self, rows: Any) -> pd.DataFrame:
        """Each measure on rows that hold the target, with the ends of its 95% interval.

        The scores are honest only for rows that had no part in training or choosing the model.
        """
        encoder, cells = self.encoders[0], self._find(rows, self.target)
        truth = encoder.truth(cells)
        known = ~np.isnan(truth)
        if not known.any():
            raise ValueError(f"There is nothing to score: no row has a value for {self.target!r}.")
        predictions = self._predictions(self._read(cells))[known]
        decided = metrics.decide(predictions, self.class_weights) if self.classes else None
        present = encoder.schema.fields.keys() & set(cells.frame)
        relating = [name for name in present if name in (encoder.group, encoder.time)]
        relations = encoder.schema.apply(cells, relating, [])[known]
        bootstrap = Bootstrap(relations, encoder.group, encoder.time)
        return bootstrap.scores(truth[known], predictions, decided)

    def encode(self, rows: Any) -> np.ndarray:
        """The rows as the float32 inputs that the module of `to_torch` takes."""
        pairs = zip(self.encoders, self._read(self._find(rows)), strict=True)
        return np.hstack([encoder.encode(frame) for encoder, frame in pairs])

    def to_torch(self) -> "torch.nn.Module":
        """A torch module that gives what `predict_proba` does, or for regression `predict`.

        Call it as `module(torch.from_numpy(model.encode(rows)))`. Its `networks` are plain
        `Sequential` modules that return logits.
        """
        require_torch("to_torch")
        from evo_lib.training.exported import AverageModule

        return AverageModule(self)

    def save(self, path: files.PathLike) -> Path:
        """Write the model, with its encoding, to one file that `load_model` opens."""
        header, arrays = store_networks(self.networks, self.encoders)
        header |= {"shares": self.shares, "class_weights": self.class_weights}
        return files.save_archive(path, "model", FORMAT, header, arrays)

    def answers(self, encoded: Iterable[np.ndarray]) -> np.ndarray:
        """The average probabilities or values, for rows as each of `encoders` gives them."""
        total: Any = 0
        for encoder, inputs in zip(self.encoders, encoded, strict=True):
            for network, share in zip(self.networks, self.shares, strict=True):
                if network.encoder == encoder:
                    total = total + share * network.predict(inputs)
        return total

    def _find(self, rows: Any, *more: str) -> Cells:
        return self.encoders[0].schema.find(rows, [*self.features, *more], self.target)

    def _read(self, cells: Cells) -> list[pd.DataFrame]:
        """The rows as each encoder's schema reads them. Usually all have the same."""
        first = self.encoders[0]
        usual = first.schema.apply(cells, first.features)
        return [
            usual
            if (encoder.schema, encoder.features) == (first.schema, first.features)
            else encoder.schema.apply(cells, encoder.features)
            for encoder in self.encoders
        ]

    def _predict_and_warn(self, rows: Any) -> tuple[np.ndarray, pd.Index]:
        cells = self._find(rows)
        frames = self._read(cells)
        each = [one.surprises(frame) for one, frame in zip(self.encoders, frames, strict=True)]
        # A number that one fold's network has seen the like of is no surprise to the average.
        surprises = [text for name, text in each[0].items() if all(name in one for one in each)]
        for text in [*cells.losses, *surprises]:
            warnings.warn(text, stacklevel=3)
        return self._predictions(frames), cells.frame.index

    def _predictions(self, frames: list[pd.DataFrame]) -> np.ndarray:
        def predict(part: slice) -> np.ndarray:
            pairs = zip(self.encoders, frames, strict=True)
            return self.answers(encoder.encode(frame.iloc[part]) for encoder, frame in pairs)

        parts = chunks(len(frames[0]), self.encoders[0])
        with np.errstate(all="ignore"):
            predictions = np.concatenate(side_by_side(predict, parts))
        if not np.isfinite(predictions).all():
            row = frames[0].index[np.argwhere(~np.isfinite(predictions))[0, 0]]
            raise ValueError(f"The network overflows on row {row}. Are its numbers far too large?")
        return predictions


def chunks(rows: int, encoder: Encoder) -> list[slice]:
    """Stretches of rows that are small enough to encode at once."""
    length = 1 + CHUNK // max(encoder.width, NARROWEST)
    return [slice(start, start + length) for start in range(0, max(rows, 1), length)]


def _shares(name: str, values: Sequence[float], count: int) -> tuple[float, ...]:
    allowed = f"a list of {count} numbers that are not all zero"
    checks.instance(name, values, (list, tuple, np.ndarray, pd.Series), allowed)
    numbers = [checks.number(f"Each of {name}", value, 0, 1e300) for value in values]
    total = sum(numbers)
    if len(numbers) != count or not total:
        raise ValueError(checks.refusal(name, allowed, values))
    # Dividing again by a total that is 1 but for rounding would change a model as it is loaded.
    if abs(total - 1) < ALLOWANCE:
        return tuple(numbers)
    return tuple(number / total for number in numbers)


def load_model(path: files.PathLike) -> Model:
    """Open a file written by `Model.save`. No code in it is run; a damaged one is refused."""
    return files.load_archive(path, "model", FORMAT, _build)


def _build(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    return Model(restore_networks(header, arrays), header["shares"], header["class_weights"])
