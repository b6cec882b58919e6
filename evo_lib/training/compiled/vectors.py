"""Vector instructions for numba, so that the kernel reads as ordinary arithmetic.

`memory = as_memory(array, block, group)` views a float32 array in blocks: `memory[i]` is the vector
of `len(block)` floats from position `i` on, held in one or more of the processor's registers. Each
position holds a float for each network of the group, so one instruction works on all of them.
LLVM picks the instructions, so one source serves every processor. Nothing here checks bounds.

An intrinsic is given the types of its arguments, and returns its signature and a function that
writes its LLVM code.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context as an argument
_triple, _, _features = cpu_target.target_context.codegen().magic_tuple()
LANES = 16 if "+avx512f" in _features else 8 if "+avx" in _features else 4  # floats in a register
FLOAT, REGISTER = ir.FloatType(), ir.VectorType(ir.FloatType(), LANES)
ZERO = REGISTER(None)
FUSE = ["contract"]  # lets a * b + c be one instruction; full fastmath would lose NaN


class Sized(types.Type):
    def __init__(self, registers: int, networks: int) -> None:
        self.registers, self.networks = registers, networks
        super().__init__(f"{type(self).__name__}({registers}, {networks})")


class Vector(Sized):
    """A few registers of floats, used as one value."""


class Memory(Sized):
    """The address of floats that are read and written a vector at a time."""

    @property
    def vector(self) -> Vector:
        return Vector(self.registers, self.networks)


@register_model(Vector)
@register_model(Memory)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Sized) -> None:
        vector = ir.ArrayType(REGISTER, kind.registers)
        super().__init__(manager, kind, vector if isinstance(kind, Vector) else FLOAT.as_pointer())


def _address(builder: Any, kind: Memory, memory: Any, position: Any, register: int = 0) -> Any:
    offset = builder.mul(position, position.type(kind.networks))
    first = builder.bitcast(builder.gep(memory, [offset]), REGISTER.as_pointer())
    return builder.gep(first, [position.type(register)])


def _shuffle(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), LANES)(list(picks)))


def _call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, **flags)


def _elementwise(function: Any, emit: Callable[..., Any]) -> None:
    """Define a function of two vectors, or of a vector and a number that stands for every lane."""

    @type_callable(function)
    def result(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) else b if isinstance(b, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    @lower_builtin(function, types.Number, Vector)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def registers(value: Any, kind: Any) -> list[Any]:
            if isinstance(kind, Vector):
                return cgutils.unpack_tuple(builder, value)
            number = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(ZERO, number, ir.IntType(32)(0))
            return [_shuffle(builder, first, first, [0] * LANES)] * signature.return_type.registers

        pairs = zip(*map(registers, values, signature.args), strict=True)
        return cgutils.pack_array(builder, [emit(builder, *pair) for pair in pairs])


def if_positive(condition: Any, value: Any) -> Any:
    """The value in lanes where the condition is above zero, and zero in the others."""


_elementwise(operator.add, lambda llvm, a, b: llvm.fadd(a, b, flags=FUSE))
_elementwise(operator.iadd, lambda llvm, a, b: llvm.fadd(a, b, flags=FUSE))
_elementwise(operator.sub, lambda llvm, a, b: llvm.fsub(a, b, flags=FUSE))
_elementwise(operator.mul, lambda llvm, a, b: llvm.fmul(a, b, flags=FUSE))
_elementwise(operator.truediv, lambda llvm, a, b: llvm.fdiv(a, b))
_elementwise(if_positive, lambda llvm, a, b: llvm.select(llvm.fcmp_ordered(">", a, ZERO), b, ZERO))
# Like Python's own, these keep a NaN in their first argument.
_elementwise(max, lambda llvm, a, b: llvm.select(llvm.fcmp_ordered(">", b, a), b, a))
_elementwise(min, lambda llvm, a, b: llvm.select(llvm.fcmp_ordered("<", b, a), b, a))


@intrinsic
def as_memory(typing: Any, array: Any, block: Any, group: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return Memory(len(block) // LANES, len(group))(array, block, group), emit


@intrinsic
def block_size(typing: Any, memory: Any) -> Any:
    """How many positions a vector covers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        # Each function that loops over blocks calls this. Its loops are short and unrolled by
        # hand, and more unrolling would slow both them and the compiler.
        builder.function.attributes.add("optsize")
        return context.get_constant(types.intp, memory.registers * LANES // memory.networks)

    return types.intp(memory), emit


@intrinsic
def zeros(typing: Any, memory: Any) -> Any:
    vector = ir.ArrayType(REGISTER, memory.registers)(None)
    return memory.vector(memory), lambda *_: vector


@intrinsic
def floats(typing: Any, memory: Any) -> Any:
    """The same memory, one float at a time."""
    return types.CPointer(types.float32)(memory), lambda context, builder, _, values: values[0]


@type_callable(operator.getitem)
def _loaded(context: Any) -> Any:
    return lambda memory, at: memory.vector if isinstance(memory, Memory) else None


@type_callable(operator.setitem)
def _stored(context: Any) -> Any:
    return lambda memory, at, vector: types.none if isinstance(memory, Memory) else None


@lower_builtin(operator.getitem, Memory, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, (memory, at) = signature.args[0], values
    addresses = [_address(builder, kind, memory, at, part) for part in range(kind.registers)]
    return cgutils.pack_array(builder, [builder.load(address, align=4) for address in addresses])


@lower_builtin(operator.setitem, Memory, types.Integer, Vector)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    kind, (memory, at, vector) = signature.args[0], values
    for part, register in enumerate(cgutils.unpack_tuple(builder, vector)):
        builder.store(register, _address(builder, kind, memory, at, part), align=4)


@intrinsic
def spread(typing: Any, memory: Any, at: Any) -> Any:
    """A vector that has, in every position, what the memory has in this one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.VectorType(FLOAT, memory.networks).as_pointer()
        one = builder.load(builder.bitcast(_address(builder, memory, *values), kind), align=4)
        register = _shuffle(builder, one, one, [lane % memory.networks for lane in range(LANES)])
        return cgutils.pack_array(builder, [register] * memory.registers)

    return memory.vector(memory, types.intp), emit


@intrinsic
def insert(typing: Any, memory: Any, at: Any, network: Any, vector: Any) -> Any:
    """Fill one network's lanes of a register in memory with the first floats of a vector."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, position, number, source = values
        address = _address(builder, memory, pointer, position)
        first = builder.extract_value(source, 0)
        new = _shuffle(builder, first, first, [lane // memory.networks for lane in range(LANES)])
        result = old = builder.load(address, align=4)
        for owner in range(memory.networks):
            picks = [LANES + at if at % memory.networks == owner else at for at in range(LANES)]
            is_meant = builder.icmp_signed("==", number, number.type(owner))
            result = builder.select(is_meant, _shuffle(builder, old, new, picks), result)
        builder.store(result, address, align=4)

    return types.none(memory, types.intp, types.intp, vector), emit


@intrinsic
def root(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, parts = f"llvm.sqrt.v{LANES}f32", cgutils.unpack_tuple(builder, *values)
        return cgutils.pack_array(builder, [_call(builder, name, REGISTER, part) for part in parts])

    return vector(vector), emit


@intrinsic
def add_lanes(typing: Any, vector: Any) -> Any:
    """The sum for each network. Its lanes are laid out as if it were alone, to round alike."""
    count = vector.networks

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts, sums = [*cgutils.unpack_tuple(builder, *values), ZERO], []
        for network in range(count):
            picks = range(network, LANES * count, count)
            firsts = range(0, vector.registers, count)
            own = [_shuffle(builder, parts[at], parts[at + 1], picks) for at in firsts]
            name, total = f"llvm.vector.reduce.fadd.v{LANES}f32", reduce(builder.fadd, own)
            sums.append(_call(builder, name, FLOAT, FLOAT(-0.0), total, fastmath=["reassoc"]))
        return cgutils.pack_array(builder, sums)

    return types.UniTuple(types.float32, count)(vector), emit


@intrinsic
def transpose_square(typing: Any, memory: Any, source: Any, target: Any, stride: Any) -> Any:
    """Copy a square that is one register wide, with rows and columns exchanged."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def address(start: Any, row: int) -> Any:
            position = builder.add(start, builder.mul(values[3], start.type(row)))
            return _address(builder, memory, values[0], position)

        side = range(LANES // memory.networks)
        rows = [builder.load(address(values[1], row), align=4) for row in side]
        # Exchange the off-diagonal corners of every square of side 2, then of side 4, and so on.
        for half in (2**power for power in range(len(side).bit_length() - 1)):
            gap = half * memory.networks
            upper = [LANES + lane - gap if lane & gap else lane for lane in range(LANES)]
            picks = {0: upper, half: [pick + gap for pick in upper]}
            rows = [
                _shuffle(builder, rows[i & ~half], rows[i | half], picks[i & half]) for i in side
            ]
        for row in side:
            builder.store(rows[row], address(values[2], row), align=4)

    return types.none(memory, types.intp, types.intp, types.intp), emit


@intrinsic
def swap_float_mode(typing: Any, mode: Any) -> Any:
    """Set this thread's x86 floating-point mode and return the old one. Elsewhere, do nothing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        old, new = (cgutils.alloca_once_value(builder, values[0]) for _ in range(2))
        if _triple.startswith("x86"):
            for name, place in ("llvm.x86.sse.stmxcsr", old), ("llvm.x86.sse.ldmxcsr", new):
                _call(builder, name, ir.VoidType(), builder.bitcast(place, cgutils.voidptr_t))
        return builder.load(old)

    return types.int32(types.int32), emit
