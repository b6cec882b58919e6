"""Forward pass, backward pass and optimizer, compiled by numba. `__init__` lays out the memory.

Every size is a run-time value and nothing is allocated. Matrices are named by their positions in
one block of memory. Each row of a layer's inputs has a constant 1 just before it, so that a bias
is one more weight.

A group of two networks can train at once, with their floats taking turns in the memory. Each gets
exactly the weights that it would get alone.
"""

import hashlib
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import register_jitable

from evo_lib.training.compiled.vectors import (
    LANES,
    add_lanes,
    as_memory,
    block_size,
    floats,
    if_positive,
    insert,
    root,
    spread,
    swap_float_mode,
    transpose_square,
    zeros,
)
from evo_lib.training.order import shuffle

BINARY, MULTICLASS, REGRESSION = range(3)
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # torch's defaults for Adam
FLUSH_TO_ZERO = 0x9FC0  # idle weights and moments decay to denormal numbers, which x86 is slow at
REGISTER, ALONE = (0,) * LANES, (0,)  # a block of one register, and a group of one network
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
inline = register_jitable(forceinline=True, **OPTIONS)

PART = 64  # a wide network sums its batch in parts of this many rows, which stay in the cache

# numba's cache notices edits to this file only. But it keeps a kernel for each type of arguments,
# so a hash of all its sources goes into the type of the plan.
HERE = Path(__file__).parent
SOURCES = HERE / "kernel.py", HERE / "vectors.py", HERE.parent / "order.py"
DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:16]

# What `run` needs to know. Copies of the weights' layout lie `apart` from each other, for Adam's
# two moments, the gradient so far and the transposed weights.
SIZES = ("inputs", "width", "depth", "outputs", "batch")
PLACES = ("input_stride", "output_stride", "apart", "deltas", "logits", "targets")
PLAN = np.dtype(
    [(name, np.intp) for name in (*SIZES, *PLACES, "task", "tanh", "adam", "first_epoch")]
    + [(name, float) for name in ("rate", "fall", "decay", "beta1_power", "beta2_power")]
    + [(f"sources_{DIGEST}", np.intp)]
)


def compiled(function: Any) -> Any:
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache is writable
        dispatcher.enable_caching()
    return dispatcher


@inline
def tanh(x: Any) -> Any:
    """Eigen's ratio of polynomials, right to 5e-7. The library's tanh does not vectorise."""
    x = min(max(x, -7.9988117), 7.9988117)
    s = x * x
    above = ((-2.76076848e-16 * s + 2.00018790e-13) * s - 8.60467152e-11) * s + 5.12229709e-08
    above = ((above * s + 1.48572236e-05) * s + 6.37261929e-04) * s + 4.89352456e-03
    below = ((1.19825839e-06 * s + 1.18534706e-04) * s + 2.26843463e-03) * s + 4.89352519e-03
    return x * above / below


def product_then(finish: Any) -> Any:
    """A matrix product that hands each block of its result, still in registers, to `finish`.

    The left matrix is read a position at a time, `down` apart between rows and `along` apart within
    one, so it can be a transpose. The right matrix and the result have rows `stride` apart.
    """

    @inline
    def product(memory: Any, left: Any, right: int, result: int, shape: Any, extra: Any) -> None:
        start, down, along = left
        rows, terms, columns, stride = shape
        column = 0
        while column < columns:
            row = 0
            while row + 2 < rows:  # four rows at a time share each load from the right matrix
                first = second = third = fourth = zeros(memory)
                here, there = start + row * down, right + column
                for _ in range(terms):
                    block = memory[there]
                    first += spread(memory, here) * block
                    second += spread(memory, here + down) * block
                    third += spread(memory, here + 2 * down) * block
                    fourth += spread(memory, here + 3 * down) * block
                    here, there = here + along, there + stride
                at = result + row * stride + column
                finish(memory, at, first, extra)
                finish(memory, at + stride, second, extra)
                finish(memory, at + 2 * stride, third, extra)
                if row + 3 < rows:
                    finish(memory, at + 3 * stride, fourth, extra)
                row += 4
            first = second = zeros(memory)  # up to two rows are left
            here, there, at = start + row * down, right + column, result + row * stride + column
            if row + 1 < rows:
                for _ in range(terms):
                    block = memory[there]
                    first += spread(memory, here) * block
                    second += spread(memory, here + down) * block
                    here, there = here + along, there + stride
                finish(memory, at, first, extra)
                finish(memory, at + stride, second, extra)
            elif row < rows:
                for term in range(terms):
                    first += spread(memory, here + term * along) * memory[there + term * stride]
                finish(memory, at, first, extra)
            column += block_size(memory)

    return product


@product_then
@inline
def forward(memory: Any, at: int, total: Any, use_tanh: bool) -> None:
    memory[at] = tanh(total) if use_tanh else max(total, 0)


@product_then
@inline
def backward(memory: Any, at: int, total: Any, extra: Any) -> None:
    use_tanh, deltas = extra
    unit = memory[at]
    memory[at + deltas] = total * (1 - unit * unit) if use_tanh else if_positive(unit, total)


@product_then
@inline
def descend(memory: Any, at: int, gradient: Any, extra: Any) -> None:
    adam, apart, rate, decay, epsilon, is_first, is_last = extra
    if not is_first:
        gradient += memory[at + 3 * apart]
    if not is_last:
        memory[at + 3 * apart] = gradient
        return
    weight = memory[at]
    change = gradient + decay * weight
    if adam:
        # The moments lack their factors of 1 - beta, which `step_size` makes up for.
        mean = memory[at + apart] = BETA1 * memory[at + apart] + change
        square = memory[at + 2 * apart] = BETA2 * memory[at + 2 * apart] + change * change
        change = mean / (root(square) + epsilon)
    memory[at] = weight - rate * change


@inline
def step_size(plan: Any, step: int) -> Any:
    """What `descend` needs for the next step, with Adam's bias corrections folded in."""
    rate, scale = plan.rate * (1 - plan.fall * step), 0.0
    if plan.adam:
        plan.beta1_power *= BETA1
        plan.beta2_power *= BETA2
        scale = math.sqrt((1 - plan.beta2_power) * (1 / (1 - BETA2)))
        rate *= scale * (1 - BETA1) / (1 - plan.beta1_power)
    numbers = np.float32(rate), np.float32(plan.decay), np.float32(EPSILON * scale)
    return (plan.adam != 0, plan.apart, *numbers)


@inline
def differentiate_loss(memory: Any, plan: Any, rows: int, batch: int, networks: int) -> None:
    """Replace each logit by the gradient of the batch's mean loss with respect to it."""
    share, row = np.float32(1) / np.float32(batch), 0
    if plan.task == MULTICLASS:
        differentiate_softmax(floats(memory), plan, rows, share, networks)
        return
    while row < rows:
        logit, target = memory[plan.logits + row], memory[plan.targets + row]
        if plan.task == BINARY:  # the sigmoid is a scaled tanh
            memory[plan.logits + row] = (0.5 * tanh(0.5 * logit) + (0.5 - target)) * share
        else:
            memory[plan.logits + row] = (logit - target) * (2 * share)
        row += block_size(memory)


@inline
def differentiate_softmax(single: Any, plan: Any, rows: int, share: Any, networks: int) -> None:
    """A float at a time, so two networks count as one with twice as many rows."""
    stride = plan.output_stride * networks
    for row in range(rows * networks):
        first, total = plan.logits * networks + row, np.float32(0)
        logits = range(first, first + plan.outputs * stride, stride)
        largest = single[first]
        for at in logits:
            largest = max(largest, single[at])
        for at in logits:
            single[at] = math.exp(single[at] - largest)
            total += single[at]
        for output, at in enumerate(logits):
            is_right = np.float32(output == single[plan.targets * networks + row])
            single[at] = (single[at] / total - is_right) * share


@inline
def copy_row(memory: Any, here: int, networks: int, network: int, table: Any, row: int) -> None:
    """The last vector may bring along floats of the next row, which nothing reads."""
    source, count = as_memory(table, REGISTER, ALONE), table.shape[1]
    there, column = row * count, 0
    while column < count and there + column + LANES <= table.size:
        insert(memory, here + column, network, source[there + column])
        column += block_size(memory)
    while column < count:
        floats(memory)[(here + column) * networks + network] = floats(source)[there + column]
        column += 1


@inline
def forward_pass(memory: Any, plan: Any, layers: Any, rows: int, columns: int) -> None:
    """From the inputs to the logits, which are stored with a row for each output."""
    single, stride = floats(memory), block_size(memory) + columns
    fan_in, down = plan.inputs, plan.input_stride
    for layer in range(plan.depth):
        left, shape = (layers[layer, 1] - 1, down, 1), (rows, 1 + fan_in, columns, stride)
        forward(memory, left, layers[layer, 0], layers[layer + 1, 1], shape, plan.tanh != 0)
        fan_in, down = plan.width, stride
    # The output layer is narrow, so it is stored transposed and its vectors run along its inputs.
    weights, units, logits = layers[plan.depth, 0], layers[plan.depth, 1], plan.logits
    for _ in range(plan.outputs):
        for row in range(rows):
            total, column = zeros(memory), 0
            while column < columns:
                total += memory[weights + column] * memory[units + row * stride + column]
                column += block_size(memory)
            sums = add_lanes(total)
            for network in range(len(sums)):
                bias = single[(weights - 1) * len(sums) + network]
                single[(logits + row) * len(sums) + network] = sums[network] + bias
        weights, logits = weights + stride, logits + plan.output_stride


@inline
def transpose_weights(memory: Any, plan: Any, layers: Any, columns: int, side: int) -> None:
    """The backward pass reads the weights between hidden layers with rows and columns exchanged."""
    stride = block_size(memory) + columns
    for layer in range(1, plan.depth):
        weights = layers[layer, 0]
        transposed = weights + 4 * plan.apart
        for row in range(0, columns, side):
            for column in range(0, columns, side):
                here = weights + (1 + row) * stride + column
                transpose_square(memory, here, transposed + column * stride + row, stride)


@inline
def backward_pass(
    memory: Any, registers: Any, plan: Any, layers: Any, rows: int, columns: int, step: Any
) -> None:
    """From the gradient at the logits back to the first layer, changing the weights on the way."""
    slope, stride = (plan.tanh != 0, plan.deltas), block_size(memory) + columns
    weights, units = layers[plan.depth, 0], layers[plan.depth, 1]
    left, shape = (plan.logits, 1, plan.output_stride), (rows, plan.outputs, columns, stride)
    backward(memory, left, weights, units, shape, slope)
    left, shape = (plan.logits, plan.output_stride, 1), (plan.outputs, rows, columns, stride)
    descend(memory, left, units, weights, shape, step)
    before = block_size(registers)  # the register that ends in the bias
    shape = plan.outputs, rows, before, stride
    descend(registers, left, units - before, weights - before, shape, step)
    for layer in range(plan.depth - 1, -1, -1):
        deltas, weights, units = units + plan.deltas, layers[layer, 0], layers[layer, 1]
        fan_in, down = (plan.width, stride) if layer else (plan.inputs, plan.input_stride)
        if layer:
            transposed = weights + 4 * plan.apart
            shape = rows, fan_in, columns, stride
            backward(memory, (deltas, stride, 1), transposed, units, shape, slope)
        shape = 1 + fan_in, rows, columns, stride
        descend(memory, (units - 1, 1, down), deltas, weights, shape, step)


@compiled
def run(
    array: np.ndarray,
    block: tuple[int, ...],
    padded: int | None,
    plans: np.ndarray,
    layers: np.ndarray,
    inputs: tuple[np.ndarray, ...],
    answers: tuple[np.ndarray, ...],
    seeds: np.ndarray,
    orders: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Take the steps from `first` to `last`, counted from the start of the first epoch.

    Each network of the group has its inputs, its targets in `answers`, its seed and its order of
    rows. Without orders nothing is learnt, and one network's outputs go to `answers` instead.
    `layers` has the positions of each layer's weights and of its inputs.
    """
    memory, registers = as_memory(array, block, inputs), as_memory(array, REGISTER, inputs)
    single, plan, learning = floats(memory), plans[0], len(orders) > 0
    networks, examples = len(inputs), len(inputs[0])
    # Most networks are one vector wide, and they run faster if the compiler knows it.
    narrow, columns = padded is None, block_size(memory) if padded is None else padded
    first_row, down, targets = layers[0, 1], plan.input_stride, plan.targets
    steps = (examples + plan.batch - 1) // plan.batch
    epoch, end = first // steps, first % steps * plan.batch
    mode = swap_float_mode(FLUSH_TO_ZERO)
    for number in range(first, last):
        if end == examples:
            epoch, end = epoch + 1, 0
        if end == 0:
            for network in range(len(orders)):
                shuffle(orders[network], seeds[network], plan.first_epoch + epoch)
        start, end = end, min(end + plan.batch, examples)
        step = step_size(plan, number)
        for count in range(1 if narrow else (end - start + PART - 1) // PART):
            part = start + count * PART
            rows = end - start if narrow else min(PART, end - part)
            for network in range(networks):
                table, answer = inputs[network], floats(as_memory(answers[network], block, ALONE))
                for row in range(rows):
                    chosen = orders[network, np.uintp(part + row)] if learning else part + row
                    copy_row(registers, first_row + row * down, networks, network, table, chosen)
                    single[(targets + row) * networks + network] = answer[chosen]
            forward_pass(memory, plan, layers, rows, columns)
            if learning:
                differentiate_loss(registers, plan, rows, end - start, networks)
                if count == 0:  # here, it fills the processor's wait for the loss
                    transpose_weights(memory, plan, layers, columns, block_size(registers))
                ends = count == 0, part + rows == end
                backward_pass(memory, registers, plan, layers, rows, columns, step + ends)
                continue
            for output in range(plan.outputs):
                for row in range(rows):
                    logit = single[plan.logits + output * plan.output_stride + row]
                    answers[0][np.uintp((part + row) * plan.outputs + output)] = logit
    swap_float_mode(mode)
