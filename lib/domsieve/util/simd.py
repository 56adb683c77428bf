"""Compile SIMD kernels, written in Python, for the host processor.

A kernel is a function that is traced once: its operators emit LLVM instructions, and its Python loops are unrolled.
numba cannot keep a row of a dynamic programming matrix in registers, and takes a second to compile a loop that LLVM
alone compiles in a twentieth of one. So these kernels need no cache.

>>> @Kernel
... def accumulate(code, values, count):
...     for index in code.loop(1, count):
...         values[index] += values[index - 1]
>>> values = np.array([1, 2, 3])
>>> accumulate(values, len(values))
>>> values.tolist()
[1, 3, 6]
"""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numpy.typing import DTypeLike, NDArray

type Operand = Value | float

_INDEX = ir.IntType(64)
_COMPILER_LOCK = Lock()  # LLVM's global context is not thread-safe


@cache
def get_vector_bytes() -> int:
    """Return the width of the host's widest integer vectors."""
    features = binding.get_host_cpu_features()
    return 64 if features.get("avx512bw") else 32 if features.get("avx2") else 16


def count_lanes(dtype: DTypeLike) -> int:
    return get_vector_bytes() // np.dtype(dtype).itemsize


def copy_aligned(values: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """Copy `values` to a C-contiguous array whose vectors do not straddle cache lines."""
    size = values.size * np.dtype(dtype).itemsize
    buffer = np.empty(size + get_vector_bytes(), np.uint8)
    aligned = buffer[-buffer.ctypes.data % get_vector_bytes() :][:size].view(dtype).reshape(values.shape)
    aligned[...] = values
    return aligned


@dataclass(frozen=True)
class Value:
    """A scalar or vector in a kernel. Integers are signed; a Python number takes the other operand's type."""

    builder: ir.IRBuilder
    llvm: ir.Value

    def __add__(self, other: Operand) -> "Value":
        return self._apply(self.builder.add, self.builder.fadd, other)

    def __sub__(self, other: Operand) -> "Value":
        return self._apply(self.builder.sub, self.builder.fsub, other)

    def __mul__(self, other: Operand) -> "Value":
        return self._apply(self.builder.mul, self.builder.fmul, other)

    def add_saturating(self, other: Operand) -> "Value":
        return self._call_intrinsic("llvm.sadd.sat", self.llvm.type, self.llvm, self.coerce(other).llvm)

    def maximum(self, other: Operand) -> "Value":
        return self._call_intrinsic("llvm.smax", self.llvm.type, self.llvm, self.coerce(other).llvm)

    def minimum(self, other: Operand) -> "Value":
        return self._call_intrinsic("llvm.smin", self.llvm.type, self.llvm, self.coerce(other).llvm)

    def to_index(self) -> "Value":
        """Widen an unsigned scalar to 64 bits."""
        return Value(self.builder, self.builder.zext(self.llvm, _INDEX))

    def permute(self, lanes: list[int]) -> "Value":
        """Return the vector whose lane `i` is lane `lanes[i]` of this one."""
        mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
        return Value(self.builder, self.builder.shuffle_vector(self.llvm, self.llvm, mask))

    def shift_lanes(self, distance: int, fill: float) -> "Value":
        """Move each lane up by `distance`, and set the lowest lanes to `fill`."""
        count = self.llvm.type.count
        mask = ir.Constant(ir.VectorType(ir.IntType(32), count), list(range(count - distance, 2 * count - distance)))
        return Value(self.builder, self.builder.shuffle_vector(self.coerce(fill).llvm, self.llvm, mask))

    def get_lane(self, lane: int) -> "Value":
        return Value(self.builder, self.builder.extract_element(self.llvm, _INDEX(lane)))

    def coerce(self, other: Operand) -> "Value":
        """Convert a number, or broadcast a scalar, to this value's type."""
        value_type = self.llvm.type
        if not isinstance(other, Value):
            return Value(self.builder, ir.Constant(value_type, other))
        if other.llvm.type == value_type:
            return other
        first_lane = self.builder.insert_element(ir.Constant(value_type, ir.Undefined), other.llvm, _INDEX(0))
        return Value(self.builder, first_lane).permute([0] * value_type.count)

    def _apply(self, on_integers: Callable[..., Any], on_floats: Callable[..., Any], other: Operand) -> "Value":
        operands = self.llvm, self.coerce(other).llvm
        if isinstance(getattr(self.llvm.type, "element", self.llvm.type), ir.IntType):
            return Value(self.builder, on_integers(*operands))
        return Value(self.builder, on_floats(*operands, flags=["contract"]))

    def _call_intrinsic(self, name: str, result_type: ir.Type, *arguments: ir.Value) -> "Value":
        value_type, module = self.llvm.type, self.builder.module
        name += (
            f".v{value_type.count}{value_type.element}" if isinstance(value_type, ir.VectorType) else f".{value_type}"
        )
        signature = ir.FunctionType(result_type, [argument.type for argument in arguments])
        function = module.globals.get(name) or ir.Function(module, signature, name)
        return Value(self.builder, self.builder.call(function, arguments))


@dataclass(frozen=True)
class Array:
    """A flat view of an array argument. Indices are not checked."""

    builder: ir.IRBuilder
    pointer: ir.Value
    dtype: np.dtype[Any]
    lane_count: int = 1

    def __getitem__(self, index: Operand) -> Value:
        return Value(self.builder, self.builder.load(self.offset(index).pointer, typ=self._item_type, align=1))

    def __setitem__(self, index: Operand, value: Operand) -> None:
        value = value if isinstance(value, Value) else self.make_item(value)
        self.builder.store(value.llvm, self.offset(index).pointer, align=1)

    def as_vectors(self) -> "Array":
        """Return a view whose items are whole vectors."""
        return Array(self.builder, self.pointer, self.dtype, count_lanes(self.dtype))

    def offset(self, index: Operand) -> "Array":
        """Return the view that starts at item `index`."""
        indices = [_to_index(self.builder, index).llvm]
        pointer = self.builder.gep(self.pointer, indices, inbounds=True, source_etype=self._item_type)
        return Array(self.builder, pointer, self.dtype, self.lane_count)

    def make_item(self, number: float) -> Value:
        """Return a constant of this array's item type."""
        return Value(self.builder, ir.Constant(self._item_type, number))

    @property
    def _item_type(self) -> ir.Type:
        floats = {"float32": ir.FloatType(), "float64": ir.DoubleType()}
        scalar = floats.get(self.dtype.name, ir.IntType(8 * self.dtype.itemsize))
        return scalar if self.lane_count == 1 else ir.VectorType(scalar, self.lane_count)


class Variable:
    """A value that changes between iterations of a loop. LLVM keeps it in a register."""

    def __init__(self, initial: Value) -> None:
        self._builder = initial.builder
        with self._builder.goto_entry_block():
            self._slot = self._builder.alloca(initial.llvm.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self._builder, self._builder.load(self._slot))

    @value.setter
    def value(self, value: Value) -> None:
        self._builder.store(value.llvm, self._slot)


@dataclass(frozen=True)
class Code:
    """A kernel's first argument, which emits control flow."""

    builder: ir.IRBuilder

    def loop(self, start: Operand, stop: Value) -> Iterator[Value]:
        """Emit a run-time loop over `range(start, stop)`. Its body is traced once, and must not `break`."""
        counter = Variable(_to_index(self.builder, start))
        test, body, end = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        index = counter.value
        self.builder.cbranch(self.builder.icmp_signed("<", index.llvm, stop.llvm), body, end)
        self.builder.position_at_end(body)
        yield index
        counter.value = index + 1
        self.builder.branch(test)
        self.builder.position_at_end(end)


class Kernel:
    """Decorate a function of a `Code`, then `Array`s and integer `Value`s. Call it with NumPy arrays and integers.

    It is compiled at the first call with each combination of dtypes, and runs without the GIL.
    """

    def __init__(self, trace: Callable[..., None]) -> None:
        self._trace = trace
        self._functions: dict[tuple[Any, ...], Callable[..., None]] = {}
        self._engines: list[binding.ExecutionEngine] = []  # they own the machine code

    def __call__(self, *arguments: NDArray[Any] | int) -> None:
        if not all(argument.flags.c_contiguous for argument in arguments if isinstance(argument, np.ndarray)):
            raise ValueError(f"The arrays passed to {self._trace.__name__} must be C-contiguous.")
        dtypes = [argument.dtype if isinstance(argument, np.ndarray) else None for argument in arguments]
        key = get_vector_bytes(), *map(str, dtypes)
        with _COMPILER_LOCK:
            if key not in self._functions:
                self._functions[key] = self._compile(dtypes)
        self._functions[key](*(value.ctypes.data if isinstance(value, np.ndarray) else value for value in arguments))

    def _compile(self, dtypes: list[np.dtype[Any] | None]) -> Callable[..., None]:
        signature = ir.FunctionType(ir.VoidType(), [_INDEX if dtype is None else ir.PointerType() for dtype in dtypes])
        function = ir.Function(ir.Module(), signature, self._trace.__name__)
        builder = ir.IRBuilder(function.append_basic_block())
        parameters = (
            Value(builder, parameter) if dtype is None else Array(builder, parameter, dtype)
            for parameter, dtype in zip(function.args, dtypes, strict=True)
        )
        self._trace(Code(builder), *parameters)
        builder.ret_void()
        self._engines.append(_compile_module(function.module))
        prototype = ctypes.CFUNCTYPE(None, *(ctypes.c_int64 if dtype is None else ctypes.c_void_p for dtype in dtypes))
        return prototype(self._engines[-1].get_function_address(function.name))


def _compile_module(source: ir.Module) -> binding.ExecutionEngine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    features = binding.get_host_cpu_features().flatten()
    machine = target.create_target_machine(binding.get_host_cpu_name(), features, jit=True)
    module = binding.parse_assembly(str(source))
    module.verify()
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()  # moves variables to registers; further passes reorder the unrolled code, and it spills
    passes.run(module, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


def _to_index(builder: ir.IRBuilder, index: Operand) -> Value:
    return index if isinstance(index, Value) else Value(builder, _INDEX(index))
