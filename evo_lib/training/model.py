"""A trained model: one or more networks, each with the encoding that it was trained on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from evo_lib import checks, cores, files
from evo_lib.dataset.encoding import Encoder
from evo_lib.network import Layers, Settings, layer_shapes, require_torch
from evo_lib.training import compiled, metrics
from evo_lib.training.threads import take_turns

if TYPE_CHECKING:
    import torch

FORMAT = 1
CHUNK = 2**22  # encoded inputs held at a time


@dataclass(frozen=True, eq=False)
class Network:
    """A trained network and its encoding."""

    encoder: Encoder
    settings: Settings
    layers: Layers

    @property
    def weights(self) -> int:
        return sum(layer.size for layer in self.layers)

    @property
    def finite(self) -> bool:
        return all(np.isfinite(layer).all() for layer in self.layers)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """For encoded rows: the probability of each class, or the value in the user's units."""
        outputs = compiled.predict(self.layers, self.settings.activation, inputs).astype(float)
        if self.encoder.task == "regression":
            return np.asarray(self.encoder.decode(outputs[:, 0]), float)
        # Classes run down and rows across, because NumPy is slow along a short axis.
        logits = outputs.T * [[0], [1]] if self.encoder.task == "binary" else outputs.T
        odds = np.exp(logits - logits.max(0))
        return (odds / odds.sum(0)).T


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained network, or an average of several, that answers in your own labels and units.

    Get one from `objective.fit(params)`, `tune(data).model` or `load_model(path)`. Its methods take
    raw rows as a DataFrame, a file or a list of dicts, or one row as a dict or Series. Columns may
    come in any order, with extra ones, blank cells and unseen categories.
    """

    networks: tuple[Network, ...]
    shares: tuple[float, ...] = (1.0,)  # each network's part in the average
    class_weights: tuple[float, ...] | None = None  # multiply the probabilities in `predict`

    def __post_init__(self) -> None:
        object.__setattr__(self, "shares", _shares("shares", self.shares, len(self.networks)))
        if self.class_weights is not None:
            weights = _shares("class_weights", self.class_weights, len(self.classes))
            object.__setattr__(self, "class_weights", weights)
        if len({(e.target, e.task, e.classes) for e in self.encoders}) > 1:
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
        return cls(tuple(n for model in models for n in model.networks), shares, class_weights)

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
        count = len(self.networks)
        return (
            f"<Model of {self.target!r} ({self.task}) from {len(self.features)} columns: "
            f"{count} network{'s' * (count > 1)}, {self.weights:,} weights>"
        )

    def predict(self, rows: Any) -> pd.Series:
        """The label or value for each row of a DataFrame or file, with the rows' index."""
        frame = self._read(rows)
        values = self._predictions(frame)
        if self.task != "regression":
            values = self.encoders[0].decode(metrics.decide(values, self.class_weights))
        return pd.Series(values, frame.index, name=self.target)

    def predict_proba(self, rows: Any) -> pd.DataFrame:
        """The probability of each class, a column each, with the rows' order and index."""
        if self.task == "regression":
            raise ValueError(f"{self.target!r} is a number and has no classes. Use predict.")
        frame = self._read(rows)
        return pd.DataFrame(self._predictions(frame), frame.index, list(self.classes))

    def scores(self, rows: Any) -> pd.DataFrame:
        """Each measure on rows that hold the target, with the ends of its 95% interval.

        The scores are honest only for rows that had no part in training or choosing the model.
        """
        frame, encoder = self._read(rows), self.encoders[0]
        truth = encoder.targets(frame)
        known = ~np.isnan(truth)
        if not known.any():
            raise ValueError(f"There is nothing to score: no row has a value for {self.target!r}.")
        truth, predictions = truth[known], self._predictions(frame)[known]
        if self.task == "regression":
            return metrics.scores(encoder.decode(truth), predictions)
        return metrics.scores(truth, predictions, metrics.decide(predictions, self.class_weights))

    def encode(self, rows: Any) -> np.ndarray:
        """The rows as the float32 inputs that the module of `to_torch` takes."""
        frame = self._read(rows)
        return np.hstack([encoder.inputs(frame) for encoder in self.encoders])

    def to_torch(self) -> "torch.nn.Module":
        """A torch module that gives what `predict_proba` does, or for regression `predict`.

        Call it as `module(torch.from_numpy(model.encode(rows)))`. Its `networks` are plain
        `Sequential` modules that return logits.
        """
        require_torch("to_torch")
        from evo_lib.training.exported import Ensemble

        return Ensemble(self)

    def save(self, path: files.PathLike) -> Path:
        """Write the model, with its encoding, to one file that `load_model` opens."""
        header = {
            "encoders": [encoder.to_dict() for encoder in self.encoders],
            "networks": [
                {
                    "encoder": self.encoders.index(network.encoder),
                    "params": asdict(network.settings),
                }
                for network in self.networks
            ],
            "shares": self.shares,
            "class_weights": self.class_weights,
        }
        arrays = {
            f"network{number}_layer{position}": layer
            for number, network in enumerate(self.networks)
            for position, layer in enumerate(network.layers)
        }
        return files.save_archive(path, "model", FORMAT, header, arrays)

    def _read(self, rows: Any) -> pd.DataFrame:
        return self.encoders[0].read(rows)

    def _predictions(self, frame: pd.DataFrame) -> np.ndarray:
        def predict(chunk: pd.DataFrame) -> Iterator[np.ndarray | None]:
            total: Any = 0
            for encoder in self.encoders:
                inputs = encoder.inputs(chunk)
                for network, share in zip(self.networks, self.shares, strict=True):
                    if network.encoder == encoder:
                        total = total + share * network.predict(inputs)
            yield total

        parts = [predict(frame.iloc[part]) for part in chunks(len(frame), self.encoders[0])]
        with np.errstate(all="ignore"):
            predictions = np.concatenate([part for (part,) in take_turns(parts, cores.available())])
        if not np.isfinite(predictions).all():
            row = frame.index[np.argwhere(~np.isfinite(predictions))[0, 0]]
            raise ValueError(f"The network overflows on row {row}. Are its numbers far too large?")
        return predictions


def chunks(rows: int, encoder: Encoder) -> list[slice]:
    """Stretches of rows that are small enough to encode at once."""
    length = 1 + CHUNK // max(encoder.width, 64)
    return [slice(start, start + length) for start in range(0, max(rows, 1), length)]


def _shares(name: str, values: Sequence[float], count: int) -> tuple[float, ...]:
    allowed = f"a list of {count} numbers that are not all zero"
    checks.instance(name, values, (list, tuple, np.ndarray, pd.Series), allowed)
    numbers = [checks.number(f"Each of {name}", value, 0, 1e300) for value in values]
    total = sum(numbers)
    if len(numbers) != count or not total:
        raise ValueError(checks.refusal(name, allowed, values))
    # Dividing again by a total that is 1 but for rounding would change a model as it is loaded.
    return tuple(numbers if abs(total - 1) < 1e-12 else [number / total for number in numbers])


def load_model(path: files.PathLike) -> Model:
    """Open a file written by `Model.save`. No code in it is run; a damaged one is refused."""
    return files.load_archive(path, "model", FORMAT, _build)


def _build(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    encoders, networks = [Encoder.from_dict(stored) for stored in header["encoders"]], []
    for number, stored in enumerate(header["networks"]):
        encoder = encoders[checks.whole("its encoder", stored["encoder"], 0, len(encoders) - 1)]
        if stored["params"].keys() != Settings.__dataclass_fields__.keys():
            raise ValueError(f"network {number} has the wrong hyperparameters")
        settings = Settings.from_params(stored["params"])
        shapes = layer_shapes(encoder.width, settings.width, settings.depth, encoder.outputs)
        expected = [(shape, np.float32) for shape in shapes]
        layers = [arrays.pop(f"network{number}_layer{at}") for at in range(len(expected))]
        networks.append(Network(encoder, settings, layers))
        if [(layer.shape, layer.dtype) for layer in layers] != expected or not networks[-1].finite:
            raise ValueError(f"the weights of network {number} are damaged")
    if arrays:
        raise ValueError("it holds weights that belong to no network")
    return Model(tuple(networks), header["shares"], header["class_weights"])
