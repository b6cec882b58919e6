"""The compiled trainer: lay a network out in one block of memory, and run the kernel in slices."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evo_lib import cores
from evo_lib.network import Layers, Settings
from evo_lib.stopping import checkpoint
from evo_lib.training import kernel
from evo_lib.training.vectors import LANES

TASKS = {"binary": kernel.BINARY, "multiclass": kernel.MULTICLASS, "regression": kernel.REGRESSION}
SLICE = 60_000_000  # weights times rows between pauses: about 10 ms
LARGEST_MEMORY = 2**29  # floats
PREDICTION_BATCH = 48
NO_ORDER = np.empty(0, np.intp)


class Layout(NamedTuple):
    """Where everything lies in a network's memory."""

    block: tuple[int, ...]  # its length is the floats in a vector, which picks the compilation
    padded: int | None  # the width in whole vectors, or None for just one
    plan: np.ndarray
    layers: np.ndarray
    ones: np.ndarray
    size: int


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@lru_cache(maxsize=512)
def lay_out(inputs: int, width: int, depth: int, outputs: int, batch: int) -> Layout:
    # Four rows of three registers each are the most that sixteen registers can hold.
    block = min((3 * LANES, 2 * LANES), key=lambda block: _round_up(width, block) / (block + 40))
    block = _round_up(width, LANES) if width <= 3 * LANES else block
    padded, size = _round_up(width, block), 0
    stride, input_stride = block + padded, LANES + _round_up(inputs, LANES)
    output_stride = _round_up(batch, block)
    rows = batch + 2  # the product reads up to two rows more than it uses

    def reserve(floats: int) -> int:
        nonlocal size
        start, size = size, size + _round_up(floats, 16)
        return start

    fan_ins = [inputs, *[padded] * (depth - 1)]
    weights = [reserve((1 + fan_in) * stride) for fan_in in fan_ins]
    weights.append(reserve(outputs * stride) + block)
    moments = reserve(2 * size)
    units = [reserve(rows * input_stride) + LANES]
    units += [reserve(rows * stride) + block for _ in range(depth)]
    deltas = reserve(size - units[1] + block) + block - units[1]
    transposed, targets = reserve(padded * stride), reserve(output_stride)
    logits = reserve((outputs + 2) * output_stride)
    if size > LARGEST_MEMORY:
        raise ValueError(
            f"A network of width {width:,} and depth {depth} with batches of {batch:,} needs more "
            f"than {4 * LARGEST_MEMORY // 2**30} GB. Lower width, depth or batch_size."
        )
    plan, known = np.zeros(1, kernel.PLAN), locals()
    for name in kernel.PLAN.names or ():
        plan[name] = known.get(name, 0)
    strides = [input_stride, *[stride] * depth]
    ones = np.array(units) - 1 + np.arange(batch)[:, None] * strides
    layers = np.column_stack([weights, units])
    return Layout(
        (0,) * block, padded if padded > block else None, plan, layers, ones.ravel(), size
    )


def allocate(size: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + 16, np.float32)
    start = -spare.__array_interface__["data"][0] % 64 // 4
    return spare[start : start + size]


class Workspace:
    """A network's weights, its optimizer's moments and one batch, padded with zeros to vectors."""

    def __init__(self, layers: Layers, activation: str, batch: int) -> None:
        self.inputs, self.outputs, width = (
            len(layers[0]) - 1,
            layers[-1].shape[1],
            len(layers[-1]) - 1,
        )
        self.layout = lay_out(self.inputs, width, len(layers) - 1, self.outputs, batch)
        self.plan = self.layout.plan.copy()
        self.plan["tanh"] = activation == "tanh"
        self.memory = allocate(self.layout.size)
        self.memory[self.layout.ones] = 1
        stride, (*hidden, last) = 4 * int(self.plan["stride"][0]), self.layout.layers[:, 0].tolist()
        places = [(start, (stride, 4)) for start in hidden] + [(last - 1, (4, stride))]
        self.layers = [
            np.ndarray(layer.shape, np.float32, self.memory, 4 * start, strides)
            for layer, (start, strides) in zip(layers, places, strict=True)
        ]
        for view, layer in zip(self.layers, layers, strict=True):
            view[:] = layer
        # An optimizer's step costs about as much as eight rows, and no step is free.
        self.steps_in_slice = 1 + SLICE // ((int(self.plan["moments"][0]) // 3 + 200) * (batch + 8))

    def run(
        self, inputs: np.ndarray, answers: np.ndarray, order: np.ndarray, first: int, last: int
    ) -> None:
        block, padded, _, layers, *_ = self.layout
        kernel.run(
            self.memory, block, padded, self.plan, layers, inputs, answers, order, first, last
        )

    def checked(self, inputs: np.ndarray) -> np.ndarray:
        """The inputs as the kernel needs them. It checks no bounds, so we do."""
        if inputs.ndim != 2 or inputs.shape[1] != self.inputs:
            raise ValueError(f"The network takes {self.inputs} inputs, not {inputs.shape[1:]}.")
        return np.require(inputs, np.float32, "CAW")


def train(
    layers: Layers,
    inputs: np.ndarray,
    targets: np.ndarray,
    task: str,
    settings: Settings,
    seed: int,
    stops: Sequence[int],
) -> Iterator[Layers | None]:
    """Yield the layers after each of the rising epochs in `stops`, and None at pauses between."""
    batch = min(settings.batch_size, len(inputs))
    space = Workspace(layers, settings.activation, batch)
    inputs, order = space.checked(inputs), np.empty(len(inputs), np.intp)
    targets = np.require(targets, np.float32, "CAW").reshape(len(inputs))
    plan = space.plan[0]
    plan["task"], plan["adam"], plan["seed"] = TASKS[task], settings.optimizer == "adam", seed
    plan["rate"], plan["decay"] = settings.learning_rate, settings.weight_decay
    plan["beta1_power"] = plan["beta2_power"] = 1
    done, steps_in_epoch = 0, -(-len(inputs) // batch)
    plan["fall"] = settings.fall / (settings.epochs * steps_in_epoch)
    for stop in stops:
        last = stop * steps_in_epoch
        # With as many slices as cores, any number of folds can be shared out evenly.
        slices = _round_up(1 + (last - done) // space.steps_in_slice, cores.available())
        length = -(-(last - done) // slices)
        while done < last:
            first, done = done, min(done + length, last)
            space.run(inputs, targets, order, first, done)
            yield [layer.copy() for layer in space.layers] if done == last else None


def predict(layers: Layers, activation: str, inputs: np.ndarray) -> np.ndarray:
    """The network's outputs, a row for each row of inputs: logits, or for regression the value."""
    space = Workspace(layers, activation, PREDICTION_BATCH)
    inputs, outputs = space.checked(inputs), np.zeros((len(inputs), space.outputs), np.float32)
    steps = -(-len(inputs) // PREDICTION_BATCH)
    for first in range(0, steps, space.steps_in_slice):
        checkpoint()
        space.run(
            inputs, outputs.ravel(), NO_ORDER, first, min(first + space.steps_in_slice, steps)
        )
    return outputs


def batch_order(rows: int, seed: int, epoch: int) -> np.ndarray:
    """The order in which both trainers visit the rows in this epoch, counted from 0."""
    order = np.empty(rows, np.intp)
    kernel.shuffle(order, np.uint64(seed), epoch)
    return order
