"""The compiled trainer: lay a network out in one block of memory, and run the kernel in slices."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evo_lib import cores
from evo_lib.network import Layers, Settings, layer_shapes
from evo_lib.stopping import checkpoint
from evo_lib.training.compiled import kernel
from evo_lib.training.compiled.vectors import LANES
from evo_lib.training.snapshot import Snapshot

TASKS = {"binary": kernel.BINARY, "multiclass": kernel.MULTICLASS, "regression": kernel.REGRESSION}
SLICE = 200_000_000  # weights times rows between pauses: about 10 ms
FLOAT, CACHE_LINE = 4, 64  # in bytes
NO_ORDER = np.empty(0, np.intp)


class MemoryMap(NamedTuple):
    """Where everything lies in a network's memory."""

    block: tuple[int, ...]  # its length is the floats in a vector, which picks the compilation
    padded: int | None  # the width in whole vectors, or None for just one
    plan: np.ndarray
    layers: np.ndarray
    ones: list[slice]  # the constant inputs that biases multiply
    size: int


def _round_up(count: int, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple


@lru_cache(maxsize=512)
def lay_out(inputs: int, width: int, depth: int, outputs: int, batch: int) -> MemoryMap:
    # Four rows of three registers each are the most that sixteen registers can hold.
    block = _round_up(width, LANES) if width <= 3 * LANES else 2 * LANES
    padded, size = _round_up(width, block), 0
    stride, input_stride = block + padded, LANES + _round_up(inputs, LANES)
    rows = batch if padded == block else min(batch, kernel.PART)
    output_stride = _round_up(rows, block)
    rows += 1  # the product may read one row more than it uses

    def reserve(floats: int) -> int:
        nonlocal size
        start, size = size, size + _round_up(floats, CACHE_LINE // FLOAT)
        return start

    weights = [reserve((1 + fan_in) * stride) for fan_in in [inputs, *[padded] * (depth - 1)]]
    weights.append(reserve(outputs * stride) + block)
    apart = reserve(4 * size)
    units = [reserve(rows * input_stride) + LANES]
    units += [reserve(rows * stride) + block for _ in range(depth)]
    deltas = reserve(size - units[1] + block) + block - units[1]
    targets, logits = reserve(output_stride), reserve((outputs + 1) * output_stride)
    plan = np.zeros(1, kernel.PLAN)
    plan[list(kernel.SIZES)] = inputs, width, depth, outputs, batch
    plan[list(kernel.PLACES)] = input_stride, output_stride, apart, deltas, logits, targets
    strides = zip(units, [input_stride, *[stride] * depth], strict=True)
    ones = [slice(start - 1, start - 1 + rows * step, step) for start, step in strides]
    layers = np.column_stack([weights, units])
    return MemoryMap((0,) * block, padded if padded > block else None, plan, layers, ones, size)


def allocate(size: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + CACHE_LINE // FLOAT, np.float32)
    start = -spare.__array_interface__["data"][0] % CACHE_LINE // FLOAT
    return spare[start : start + size]


class Workspace:
    """A network's weights, its optimizer's moments and some rows, padded with zeros to vectors."""

    def __init__(self, layers: Layers, activation: str, inputs: np.ndarray, batch: int) -> None:
        self.inputs = np.ascontiguousarray(inputs, np.float32)
        width, outputs = len(layers[-1]) - 1, layers[-1].shape[1]
        self.layout = layout = lay_out(inputs.shape[1], width, len(layers) - 1, outputs, batch)
        shapes = layer_shapes(inputs.shape[1], width, len(layers) - 1, outputs)
        if [layer.shape for layer in layers] != shapes:  # the kernel checks no bounds
            raise ValueError(f"These layers are no network for {inputs.shape[1]} inputs.")
        self.plan = layout.plan.copy()
        self.plan["tanh"] = activation == "tanh"
        self.memory = allocate(layout.size)
        for ones in layout.ones:
            self.memory[ones] = 1
        row = FLOAT * (len(layout.block) + (layout.padded or len(layout.block)))  # in bytes
        *hidden, last = layout.layers[:, 0].tolist()
        places = [(start, (row, FLOAT)) for start in hidden] + [(last - 1, (FLOAT, row))]
        apart = FLOAT * int(self.plan["apart"][0])
        self.stacks = [  # each layer's weights, then their two moments
            np.ndarray((3, *shape), np.float32, self.memory, FLOAT * start, (apart, *strides))
            for shape, (start, strides) in zip(shapes, places, strict=True)
        ]
        for stack, layer in zip(self.stacks, layers, strict=True):
            stack[0] = layer
        # An optimizer's step costs about as much as eight rows, and no step is free.
        self.steps_in_slice = 1 + SLICE // ((last + outputs * width + 200) * (batch + 8))
        self.steps_in_epoch = math.ceil(len(inputs) / batch)

    def run(self, answers: np.ndarray, order: np.ndarray, first: int, last: int) -> None:
        block, padded, _, layers, *_ = self.layout
        kernel.run(
            self.memory, block, padded, self.plan, layers, self.inputs, answers, order, first, last
        )


def train(
    start: Snapshot,
    inputs: np.ndarray,
    targets: np.ndarray,
    task: str,
    settings: Settings,
    seed: int,
    stops: Sequence[int],
) -> Iterator[Snapshot | None]:
    """Yield a snapshot after each of the rising epochs in `stops`, and None at pauses between."""
    batch = min(settings.batch_size, len(inputs))
    workspace = Workspace(start.layers, settings.activation, inputs, batch)
    layers = [stack[0] for stack in workspace.stacks]
    moments = [stack[1:] for stack in workspace.stacks]
    for number, given in enumerate(start.moments):
        moments[number][:] = given
    targets = np.ascontiguousarray(targets, np.float32).reshape(len(inputs))
    plan, order, done = workspace.plan[0], np.empty(len(inputs), np.intp), 0
    plan["task"], plan["adam"], plan["seed"] = TASKS[task], settings.optimizer == "adam", seed
    plan["rate"], plan["decay"] = settings.learning_rate, settings.weight_decay
    plan["fall"] = settings.fall / (settings.epochs * workspace.steps_in_epoch)
    plan["beta1_power"] = kernel.BETA1**start.adam_steps
    plan["beta2_power"] = kernel.BETA2**start.adam_steps
    plan["first_epoch"] = start.epochs
    for stop in stops:
        last = stop * workspace.steps_in_epoch
        # With as many slices as cores, any number of folds can be shared out evenly.
        slices = _round_up(1 + (last - done) // workspace.steps_in_slice, cores.available())
        length = math.ceil((last - done) / slices)
        while done < last:
            first, done = done, min(done + length, last)
            workspace.run(targets, order, first, done)
            if done < last:
                yield None
        adam_steps = start.adam_steps + (done if settings.optimizer == "adam" else 0)
        yield Snapshot(layers, moments, adam_steps, start.epochs + stop)


def predict(layers: Layers, activation: str, inputs: np.ndarray) -> np.ndarray:
    """The network's outputs, a row for each row of inputs: logits, or for regression the value."""
    workspace = Workspace(layers, activation, inputs, kernel.PART)
    outputs = np.zeros((len(inputs), layers[-1].shape[1]), np.float32)
    for first in range(0, workspace.steps_in_epoch, workspace.steps_in_slice):
        checkpoint()
        last = min(first + workspace.steps_in_slice, workspace.steps_in_epoch)
        workspace.run(outputs.ravel(), NO_ORDER, first, last)
    return outputs
