"""The compiled trainer: lay a network out in one block of memory, and run the kernel in slices."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from evo_lib import cores
from evo_lib.network import Layers, Settings, layer_shapes
from evo_lib.stopping import checkpoint
from evo_lib.training.compiled import kernel
from evo_lib.training.compiled.vectors import LANES
from evo_lib.training.snapshot import Pupil, Snapshot

TASKS = {"binary": kernel.BINARY, "multiclass": kernel.MULTICLASS, "regression": kernel.REGRESSION}
SLICE = 200_000_000  # weights times rows between pauses: about 10 ms
FLOAT, CACHE_LINE = 4, 64  # in bytes
NO_SEEDS, NO_ORDERS = np.empty(0, np.uint64), np.empty((0, 0), np.intp)
MOST_REGISTERS = 3  # in a vector: four rows of these are the most that sixteen registers can hold
WIDEST_PAIR = MOST_REGISTERS * LANES // 2  # two networks of this width fit in one vector


class MemoryMap(NamedTuple):
    """Where everything lies in the memory, in positions."""

    block: tuple[int, ...]  # its length is the floats in a vector, which picks the compilation
    padded: int | None  # the width in whole vectors, or None for just one
    stride: int  # from one row of weights to the next
    plan: np.ndarray
    layers: np.ndarray
    ones: list[slice]  # the constant inputs that biases multiply
    size: int


def _round_up(count: int, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple


@lru_cache(maxsize=512)
def lay_out(
    inputs: int, width: int, depth: int, outputs: int, batch: int, networks: int
) -> MemoryMap:
    lanes = LANES // networks
    block = _round_up(width, lanes) if width <= MOST_REGISTERS * lanes else 2 * lanes
    padded, size = _round_up(width, block), 0
    stride, input_stride = block + padded, lanes + _round_up(inputs, lanes)
    rows = batch if padded == block else min(batch, kernel.PART)
    output_stride = _round_up(rows, block)
    rows += 1  # the product may read one row more than it uses

    def reserve(positions: int) -> int:
        nonlocal size
        start, size = size, size + _round_up(positions, CACHE_LINE // FLOAT)
        return start

    weights = [reserve((1 + fan_in) * stride) for fan_in in [inputs, *[padded] * (depth - 1)]]
    weights.append(reserve(outputs * stride) + block)
    apart = reserve(4 * size)
    units = [reserve(rows * input_stride) + lanes]
    units += [reserve(rows * stride) + block for _ in range(depth)]
    deltas = reserve(size - units[1] + block) + block - units[1]
    targets, logits = reserve(output_stride), reserve((outputs + 1) * output_stride)
    plan = np.zeros(1, kernel.PLAN)
    plan[list(kernel.SIZES)] = inputs, width, depth, outputs, batch
    plan[list(kernel.PLACES)] = input_stride, output_stride, apart, deltas, logits, targets
    strides = zip(units, [input_stride, *[stride] * depth], strict=True)
    ones = [slice(start - 1, start - 1 + rows * step, step) for start, step in strides]
    layers = np.column_stack([weights, units])
    vector = (0,) * (block * networks)
    return MemoryMap(vector, padded if padded > block else None, stride, plan, layers, ones, size)


def allocate(size: int) -> np.ndarray:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + CACHE_LINE // FLOAT, np.float32)
    start = -spare.__array_interface__["data"][0] % CACHE_LINE // FLOAT
    return spare[start : start + size]


class Workspace:
    """A group's weights, their optimizer's moments and some rows, padded with zeros to vectors."""

    def __init__(
        self, group: list[Layers], activation: str, inputs: list[np.ndarray], batch: int
    ) -> None:
        self.inputs = tuple(np.ascontiguousarray(table, np.float32) for table in inputs)
        (examples, fan_in), networks = inputs[0].shape, len(group)
        width, depth, outputs = len(group[0][-1]) - 1, len(group[0]) - 1, group[0][-1].shape[1]
        self.layout = layout = lay_out(fan_in, width, depth, outputs, batch, networks)
        shapes = layer_shapes(fan_in, width, depth, outputs)
        for layers, table in zip(group, inputs, strict=True):  # the kernel checks no bounds
            if [layer.shape for layer in layers] != shapes or table.shape != inputs[0].shape:
                raise ValueError(f"These layers are no network for {table.shape[1]} inputs.")
        self.plan = layout.plan.copy()
        self.plan["tanh"] = activation == "tanh"
        self.memory = allocate(layout.size * networks)
        for ones in layout.ones:
            self.memory.reshape(-1, networks)[ones] = 1

        step = FLOAT * networks  # these three are in bytes
        row, apart = step * layout.stride, step * int(self.plan["apart"][0])
        *hidden, last = layout.layers[:, 0].tolist()
        places = [(start, (row, step)) for start in hidden] + [(last - 1, (step, row))]
        # For each layer and each network: the weights, and then their two moments.
        self.stacks = [
            np.ndarray((networks, 3, *shape), "f4", self.memory, step * at, (FLOAT, apart, *steps))
            for shape, (at, steps) in zip(shapes, places, strict=True)
        ]
        for network, layers in enumerate(group):
            for stack, layer in zip(self.stacks, layers, strict=True):
                stack[network, 0] = layer
        # An optimizer's step costs about as much as eight rows, and no step is free.
        self.steps_in_slice = 1 + SLICE // ((last + outputs * width + 200) * (batch + 8))
        self.steps_in_epoch = math.ceil(examples / batch)

    def run(self, *arguments: Any) -> None:
        """The arguments are those of `kernel.run`, from `answers` on."""
        block, padded, _, _, layers, *_ = self.layout
        kernel.run(self.memory, block, padded, self.plan, layers, self.inputs, *arguments)

    def snapshot(self, network: int, adam_steps: int, epochs: int) -> Snapshot:
        layers = [stack[network, 0] for stack in self.stacks]
        return Snapshot(layers, [stack[network, 1:] for stack in self.stacks], adam_steps, epochs)


def train(
    pupils: Sequence[Pupil], task: str, settings: Settings, stops: Sequence[int]
) -> Iterator[list[Snapshot] | None]:
    """Yield snapshots after each of the rising epochs in `stops`, and None at pauses between.

    There may be two pupils, if they are no wider than WIDEST_PAIR, have trained for equally long,
    and have inputs of one shape.
    """
    start, examples = pupils[0].start, len(pupils[0].inputs)
    group, inputs = [one.start.layers for one in pupils], [one.inputs for one in pupils]
    workspace = Workspace(group, settings.activation, inputs, min(settings.batch_size, examples))
    for network, pupil in enumerate(pupils):
        for stack, moments in zip(workspace.stacks, pupil.start.moments, strict=False):
            stack[network, 1:] = moments
    targets = tuple(np.ascontiguousarray(one.targets, "f4").reshape(examples) for one in pupils)
    seeds = np.array([one.seed for one in pupils], np.uint64)
    plan, orders, done = workspace.plan[0], np.empty((len(pupils), examples), np.intp), 0
    plan["task"], plan["adam"] = TASKS[task], settings.optimizer == "adam"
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
            workspace.run(targets, seeds, orders, first, done)
            if done < last:
                yield None
        adam_steps = start.adam_steps + (done if settings.optimizer == "adam" else 0)
        yield [workspace.snapshot(at, adam_steps, start.epochs + stop) for at in range(len(pupils))]


def predict(layers: Layers, activation: str, inputs: np.ndarray) -> np.ndarray:
    """The network's outputs, a row for each row of inputs: logits, or for regression the value."""
    workspace = Workspace([layers], activation, [inputs], kernel.PART)
    outputs = np.zeros((len(inputs), layers[-1].shape[1]), np.float32)
    for first in range(0, workspace.steps_in_epoch, workspace.steps_in_slice):
        checkpoint()
        last = min(first + workspace.steps_in_slice, workspace.steps_in_epoch)
        workspace.run((outputs.ravel(),), NO_SEEDS, NO_ORDERS, first, last)
    return outputs
