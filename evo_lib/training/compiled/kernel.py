"""Forward pass, backward pass and optimizer, compiled by numba. `__init__` lays out the memory.

Every size is a run-time value and nothing is allocated. Matrices are named by their positions in
one block of memory. Each row of a layer's inputs has a constant 1 just before it, so that a bias
is one more weight.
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
    root,
    swap_float_mode,
    transpose_square,
    zeros,
)
from evo_lib.training.order import shuffle

BINARY, MULTICLASS, REGRESSION = range(3)
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8  # torch's defaults for Adam
FLUSH_TO_ZERO = 0x9FC0  # idle weights and moments decay to denormal numbers, which x86 is slow at
REGISTER = (0,) * LANES
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
inline = register_jitable(forceinline=True, **OPTIONS)

PART = 64  # a wide network sums its batch in parts of this many rows, which stay in the cache

# numba's cache notices edits to this file only. But it keeps a kernel for each type of arguments,
# so a hash of all its sources goes into the type of the plan.
HERE = Path(__file__).parent
SOURCES = HERE / "kernel.py", HERE / "vectors.py", HERE.parent / "order.py"
DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:16]

# What `run` needs to know. Positions and strides count floats. Copies of the weights' layout lie
# `apart` from each other, for Adam's two moments, the gradient so far and the transposed weights.
SIZES = ("inputs", "width", "depth", "outputs", "batch")
PLACES = ("input_stride", "output_stride", "apart", "deltas", "logits", "targets")
PLAN = np.dtype(
    [(name, np.intp) for name in (*SIZES, *PLACES, "task", "tanh", "adam", "first_epoch")]
    + [(name, float) for name in ("rate", "fall", "decay", "beta1_power", "beta2_power")]
    + [("seed", np.uint64), (f"sources_{DIGEST}", np.intp)]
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

    The left matrix is read a float at a time, `down` apart between rows and `along` apart within
    one, so it can be a transpose. The right matrix and the result have rows `stride` apart.
    """

    @inline
    def product(memory: Any, left: Any, right: int, result: int, shape: Any, extra: Any) -> None:
        start, down, along = left
        rows, terms, columns, stride = shape
        single, column = floats(memory), 0
        while column < columns:
            row = 0
            while row + 2 < rows:  # four rows at a time share each load from the right matrix
                first = second = third = fourth = zeros(memory)
                here, there = start + row * down, right + column
                for _ in range(terms):
                    block = memory[there]
                    first += single[here] * block
                    second += single[here + down] * block
                    third += single[here + 2 * down] * block
                    fourth += single[here + 3 * down] * block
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
                    first += single[here] * block
                    second += single[here + down] * block
                    here, there = here + along, there + stride
                finish(memory, at, first, extra)
                finish(memory, at + stride, second, extra)
            elif row < rows:
                for term in range(terms):
                    first += single[here + term * along] * memory[there + term * stride]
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
def differentiate_loss(memory: Any, plan: Any, rows: int, batch: int) -> None:
    """Replace each logit by the gradient of the batch's mean loss with respect to it."""
    single, share, row = floats(memory), np.float32(1) / np.float32(batch), 0
    while row < rows and plan.task != MULTICLASS:
        logit, target = memory[plan.logits + row], memory[plan.targets + row]
        if plan.task == BINARY:  # the sigmoid is a scaled tanh
            memory[plan.logits + row] = (0.5 * tanh(0.5 * logit) + (0.5 - target)) * share
        else:
            memory[plan.logits + row] = (logit - target) * (2 * share)
        row += block_size(memory)
    while row < rows:  # the softmax, a row at a time
        first, total = plan.logits + row, np.float32(0)
        logits = range(first, first + plan.outputs * plan.output_stride, plan.output_stride)
        largest = single[first]
        for at in logits:
            largest = max(largest, single[at])
        for at in logits:
            single[at] = math.exp(single[at] - largest)
            total += single[at]
        for output, at in enumerate(logits):
            is_right = np.float32(output == single[plan.targets + row])
            single[at] = (single[at] / total - is_right) * share
        row += 1


@inline
def copy_row(target: Any, here: int, source: Any, there: int, count: int, end: int) -> None:
    """The last vector may bring along floats of the next row, which nothing reads."""
    column = 0
    while column < count and there + column + LANES <= end:
        target[here + column] = source[there + column]
        column += block_size(source)
    while column < count:
        floats(target)[here + column] = floats(source)[there + column]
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
            single[logits + row] = add_lanes(total) + single[weights - 1]
        weights, logits = weights + stride, logits + plan.output_stride


@inline
def transpose_weights(memory: Any, plan: Any, layers: Any, columns: int) -> None:
    """The backward pass reads the weights between hidden layers with rows and columns exchanged."""
    stride = block_size(memory) + columns
    for layer in range(1, plan.depth):
        weights = layers[layer, 0]
        transposed = weights + 4 * plan.apart
        for row in range(0, columns, LANES):
            for column in range(0, columns, LANES):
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
    shape = plan.outputs, rows, LANES, stride  # the register that ends in the bias
    descend(registers, left, units - LANES, weights - LANES, shape, step)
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
    inputs: np.ndarray,
    answers: np.ndarray,
    order: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Take the steps from `first` to `last`, counted from the start of the first epoch.

    `answers` are the targets to learn. If `order` is empty, nothing is learnt, and they receive
    the outputs instead. `layers` has the positions of each layer's weights and of its inputs.
    """
    memory, plan, learning = as_memory(array, block), plans[0], len(order) > 0
    single, answer = floats(memory), floats(as_memory(answers, block))
    # Most networks are one vector wide, and they run faster if the compiler knows it.
    narrow, columns = padded is None, block_size(memory) if padded is None else padded
    registers, table = as_memory(array, REGISTER), as_memory(inputs, REGISTER)
    first_row, down, fan_in, targets = layers[0, 1], plan.input_stride, plan.inputs, plan.targets
    steps = (len(inputs) + plan.batch - 1) // plan.batch
    epoch, end = first // steps, first % steps * plan.batch
    mode = swap_float_mode(FLUSH_TO_ZERO)
    for number in range(first, last):
        if end == len(inputs):
            epoch, end = epoch + 1, 0
        if end == 0:
            shuffle(order, plan.seed, plan.first_epoch + epoch)
        start, end = end, min(end + plan.batch, len(inputs))
        step = step_size(plan, number)
        for count in range(1 if narrow else (end - start + PART - 1) // PART):
            part = start + count * PART
            rows = end - start if narrow else min(PART, end - part)
            for row in range(rows):
                chosen = order[np.uintp(part + row)] if learning else part + row
                here, there = first_row + row * down, chosen * fan_in
                copy_row(registers, here, table, there, fan_in, inputs.size)
                single[targets + row] = answer[chosen]
            forward_pass(memory, plan, layers, rows, columns)
            if learning:
                differentiate_loss(registers, plan, rows, end - start)
                if count == 0:  # here, it fills the processor's wait for the loss
                    transpose_weights(memory, plan, layers, columns)
                ends = count == 0, part + rows == end
                backward_pass(memory, registers, plan, layers, rows, columns, step + ends)
                continue
            for output in range(plan.outputs):
                for row in range(rows):
                    logit = single[plan.logits + output * plan.output_stride + row]
                    answer[(part + row) * plan.outputs + output] = logit
    swap_float_mode(mode)
