"""The network: its settings, its initial weights and its torch module."""

import importlib.util
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from evo_lib import checks

if TYPE_CHECKING:
    import torch

ACTIVATIONS = ("tanh", "relu")
OPTIMIZERS = ("sgd", "adam")
SCHEDULES = {"constant": 0.0, "linear": 1.0}  # the share of the rate lost by the end, step by step
WIDEST, DEEPEST, MOST_WEIGHTS, MOST_EPOCHS = 4096, 64, 20_000_000, 1_000_000

# One float32 matrix a layer, with a column for each unit: its bias, then a weight for each input.
Layers = list[np.ndarray]


@dataclass(frozen=True)
class Settings:
    """The params that a network understands, and their defaults."""

    width: int = 16
    depth: int = 2
    activation: str = "relu"
    batch_size: int = 16
    learning_rate: float = 0.01
    epochs: int = 100
    optimizer: str = "adam"
    weight_decay: float = 0.0
    schedule: str = "constant"
    bins: int = 0

    @property
    def fall(self) -> float:
        return SCHEDULES[self.schedule]

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> "Settings":
        checks.instance("params", params, Mapping, "a dict such as {'width': 8, 'epochs': 50}")
        for name in params:
            checks.choice("A network's hyperparameter", name, cls.__dataclass_fields__)
        given = cls(**params)
        return cls(
            checks.whole("width", given.width, 1, WIDEST),
            checks.whole("depth", given.depth, 1, DEEPEST),
            checks.choice("activation", given.activation, ACTIVATIONS),
            checks.whole("batch_size", given.batch_size, 1),
            checks.number("learning_rate", given.learning_rate, 0, 1e30),
            checks.whole("epochs", given.epochs, 1, MOST_EPOCHS),
            checks.choice("optimizer", given.optimizer, OPTIMIZERS),
            checks.number("weight_decay", given.weight_decay, 0, 1e30),
            checks.choice("schedule", given.schedule, SCHEDULES),
            checks.whole("bins", given.bins),
        )


def layer_shapes(inputs: int, width: int, depth: int, outputs: int) -> list[tuple[int, int]]:
    sizes = pairwise([inputs, *[width] * depth, outputs])
    return [(1 + fan_in, fan_out) for fan_in, fan_out in sizes]


def initial_layers(inputs: int, outputs: int, settings: Settings, seed: int) -> Layers:
    """Xavier-uniform weights and zero biases."""
    shapes = layer_shapes(inputs, settings.width, settings.depth, outputs)
    if (weights := sum(rows * units for rows, units in shapes)) > MOST_WEIGHTS:
        raise ValueError(
            f"A network may have {MOST_WEIGHTS:,} weights, not {weights:,}. Lower width or depth."
        )
    rng, layers = np.random.default_rng(seed), [np.zeros(shape, np.float32) for shape in shapes]
    for layer in layers:
        limit = (6 / sum(layer[1:].shape)) ** 0.5
        layer[1:] = rng.uniform(-limit, limit, layer[1:].shape)
    return layers


def require_torch(purpose: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise ModuleNotFoundError(
            f"{purpose} needs PyTorch, which is not installed. Install it with `pip install torch`."
            " Everything else in evo_lib works without it."
        )


def to_module(layers: Layers, activation: str) -> "torch.nn.Sequential":
    """A torch module with these weights. It returns logits, or for regression the value."""
    import torch  # takes seconds, and the compiled trainer does without it

    module = torch.nn.Sequential()
    for layer in layers:
        # On the "meta" device, Linear draws no weights from the global generator.
        linear = torch.nn.Linear(len(layer) - 1, layer.shape[1], device="meta")
        linear.bias = torch.nn.Parameter(torch.tensor(layer[0]))
        linear.weight = torch.nn.Parameter(torch.tensor(layer[1:].T.copy()))
        module.extend([linear, torch.nn.Tanh() if activation == "tanh" else torch.nn.ReLU()])
    del module[-1]
    return module


def as_layers(tensors: Iterable["torch.Tensor"]) -> Layers:
    """A copy of a module's parameters, or of tensors that have their shapes and order."""
    arrays = [tensor.numpy(force=True) for tensor in tensors]
    pairs = zip(arrays[::2], arrays[1::2], strict=True)
    return [np.vstack([bias, weight.T]) for weight, bias in pairs]
