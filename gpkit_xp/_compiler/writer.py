"""Writes the C for instructions, and collects the parameters of their kernel.

A kernel takes its arrays, then one struct `job` with its scalars and with `numbers`: every extent,
stride and offset. So its source depends on none of those. csrc/portable/map/index.h lists what the
macros mean.
"""

import struct
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from .._runtime.tuning.compiler import MapTuning
from .._spec import dtypes, ops
from .._spec.dtypes import DType, c_type
from .._spec.shapes import ceil_div, floor_pow2
from . import fold_source, sources
from .axes import Axis, divider
from .drafts import Call
from .graph import Graph
from .lowering import Code, Instruction
from .programs import Program, Store
from .render import render_cast, render_op

VECTOR_BYTES = 16


class Access(IntEnum):
    """How an operand walks the axis along which neighbouring threads lie."""

    FLAT = 0
    UNIT = 1
    REPEAT = 2
    STRIDED = 3
    TRANSPOSED = 4


def accesses_along(axis: Axis) -> list[Access]:
    """Return how each operand walks `axis`."""
    return [{1: Access.UNIT, 0: Access.REPEAT}.get(step, Access.STRIDED) for step in axis.strides]


class Writer:
    """The parameters and the functions of one kernel."""

    def __init__(self, graph: Graph, wide: bool, has_lanes: bool = False) -> None:
        self.graph, self.wide, self._has_lanes = graph, wide, has_lanes
        self.numbers: list[int] = []
        self._arrays: dict[int, str] = {}  # the C type of each
        self._names: dict[int, str] = {}
        self._scalars: dict[
            object, tuple[str, DType]
        ] = {}  # by position, or for a constant its use
        self._constants: dict[object, bytes] = {}
        self._strides: dict[tuple[int, ...], int] = {}
        self._functions: dict[str, str] = {}

    # Parameters.

    def add_numbers(self, numbers: Iterable[int]) -> int:
        """Append to `job.numbers`, and return where."""
        at = len(self.numbers)
        self.numbers += numbers
        return at

    def add_axes(self, axes: Sequence[Axis]) -> int:
        """Append a divider for each axis."""
        return self.add_numbers(field for axis in axes for field in divider(axis.extent))

    def strides(self, strides: tuple[int, ...]) -> int:
        """Return where `strides` lie. Operands that share them share their index arithmetic."""
        if strides not in self._strides:
            self._strides[strides] = self.add_numbers(strides)
        return self._strides[strides]

    def array(self, value: int, is_output: bool = False) -> str:
        """Return the name of the pointer to a value, or for `~k` to scratch k."""
        if value not in self._names:
            element = "u8" if value < 0 else c_type(self.graph[value].dtype)
            self._arrays[value] = element if is_output or value < 0 else f"const {element}"
            self._names[value] = f"p{len(self._names)}"
        return self._names[value]

    def constant(self, use: object, dtype: DType, value: bytes) -> str:
        """Return C for a scalar whose value is known now."""
        self._constants[use] = value
        return self._scalar(use, dtype)

    def _scalar(self, key: object, dtype: DType) -> str:
        return "job." + self._scalars.setdefault(key, (f"s{len(self._scalars)}", dtype))[0]

    # Code.

    def operand(
        self,
        program: Program,
        item: Store | int,
        access: Access,
        width: int,
        start: str,
        strides: tuple[int, ...],
    ) -> str:
        """Return the X macro for a store, or for the load or the index with this number."""
        if isinstance(item, Store):
            name, dtype = f"w{program.stores.index(item)}", self.graph[item.value].dtype
            where = f"ARRAY, {self.array(item.value, True)}"
        else:
            name, dtype, detail = f"x{item}", *program.instructions[item][1:4:2]
            where = "INDEX, 0" if detail is None else f"ARRAY, {self.array(detail)}"
        is_index = where.startswith("INDEX")
        element = "gk_offset" if is_index else c_type(dtype)
        bits = f"gk_bits{1 if is_index else dtype.itemsize * width}"
        fields = (name, element, f"GK_{access.name}", bits, where, start, self.strides(strides))
        return f"X({', '.join(map(str, fields))})"

    def define(
        self, instructions: Sequence[Instruction], number: int, numbers: str = "0", name: str = ""
    ) -> str:
        """Return the statement for an instruction. `numbers` is C for where its own numbers lie."""
        instruction = instructions[number]
        code, dtype, arguments, detail, _, _ = instruction
        values = [f"v{argument}" for argument in arguments]
        if code == Code.STORE_IF:
            return f"if ({values[1]}) {self.array(detail, True)}[{values[0]}] = {values[2]};"
        if code == Code.SERIAL_FOLD:
            return self._serial_fold(instructions, number)
        if code in (Code.LOAD, Code.INDEX):
            text = name or f"IN(x{number})"
        elif code == Code.SCALAR:
            text = self._scalar(detail, dtype)
        elif code == Code.SCAN:
            text = "result"
        elif code == Code.UNDEFINED:
            text = "{0}"
        elif code == Code.APPLY:
            text = f"{self._function(instructions, instruction)}({', '.join(values)})"
        elif code == Code.POSITION:
            is_signed = instructions[arguments[0]].dtype in dtypes.SIGNED
            text = f"gk_position((gk_offset){values[0]}, GK_NUMBER({numbers}), {int(is_signed)})"
        else:
            assert code == Code.LOOKUP
            text = f"(gk_offset){values[0]}" + "".join(
                f" + (gk_offset){value} * GK_NUMBER({numbers} + {at})"
                for at, value in enumerate(values[1:])
            )
            text = text if detail is None else f"{self.array(detail)}[{text}]"
        return f"const {c_type(dtype)} v{number} = {text};"

    def fold(self, name: str, element: DType, result: DType) -> str:
        """Define a fold's functions, and return the suffix of their names."""
        suffix = fold_source.suffix_of(name, element, result)
        self._functions[suffix] = fold_source.render_fold(name, element, result, self._has_lanes)
        return suffix

    def divisor(self, element: DType, length: int, correction: float) -> str:
        """Return C for what a fold's `gk_finish` divides by."""
        dtype, value = (
            fold_source.divisor_dtype(element),
            fold_source.divisor(element, length, correction),
        )
        return self.constant(("divisor", len(self._constants)), dtype, value)

    def _function(self, instructions: Sequence[Instruction], instruction: Instruction) -> str:
        detail: Any = instruction.detail
        op, promoted = detail
        types = tuple([instructions[argument].dtype for argument in instruction.arguments])
        is_scalar = instructions[instruction.arguments[-1]].code == Code.SCALAR
        by_scalar = is_scalar and bool(ops.TABLE[ops.OP[op]].real_by_scalar)
        name = "_".join([op, *map(c_type, (promoted, *types))] + ["scalar"] * by_scalar)
        if name not in self._functions:
            self._functions[name] = (
                render_cast(name, types[0], promoted)
                if op == "cast"
                else render_op(name, op, promoted, types, by_scalar)
            )
        return name

    def _serial_fold(self, instructions: Sequence[Instruction], number: int) -> str:
        _, dtype, elements, detail, _, _ = instructions[number]
        name, correction, lanes = detail
        element = instructions[elements[0]].dtype
        f = self.fold(name, element, dtype)
        states = []
        for positions in lanes:
            state = f"gk_start_{f}()"
            for at in positions:
                state = f"gk_push_{f}({state}, v{elements[at]}, {at})"
            states.append(f"gk_close_{f}({state})")
        while len(states) > 1:
            pairs = zip(states[::2], states[1::2], strict=True)
            states = [f"gk_merge_{f}({first}, {second})" for first, second in pairs]
        use = ("divisor", element, len(elements), correction)
        value = fold_source.divisor(element, len(elements), correction)
        divisor = self.constant(use, fold_source.divisor_dtype(element), value)
        text = f"gk_round_{f}(gk_finish_{f}({states[0]}, {divisor}))"
        return f"const {c_type(dtype)} v{number} = {text};"

    # The whole.

    def parameter_bytes(self, array_bytes: int) -> int:
        """Return the size of the parameters so far, at most."""
        scalars = sum(dtype.itemsize for _, dtype in self._scalars.values())
        numbers = len(self.numbers) * (8 if self.wide else 4)
        return len(self._arrays) * array_bytes + scalars + numbers + 32

    def passing_macros(self) -> dict[str, str]:
        """Return the macros by which a kernel passes all its parameters on to a function."""
        arrays = [(element, self._names[value]) for value, element in self._arrays.items()]
        declared = "".join(f"GK_GLOBAL {element} *{name}, " for element, name in arrays)
        passed = "".join(f"{name}, " for _, name in arrays)
        return {"GK_BOUND_PARAMETERS": f"{declared}gk_job job", "GK_ARGUMENTS": f"{passed}job"}

    def source(self, path: str, defines: Mapping[str, object], sections: Mapping[str, str]) -> str:
        """Return the kernel's source: `csrc/<path>`, with each section in place of its name."""
        fields = "".join(f"{c_type(dtype)} {name}; " for name, dtype in self._fields().values())
        arrays = [f"({element}, {self._names[value]})" for value, element in self._arrays.items()]
        macros = {
            "GK_PARAMETERS": "".join(f"GK_ARRAY{array}, " for array in arrays)
            + "GK_JOB gk_job job",
            "GK_BIND_ALL": " ".join(f"GK_BIND{array};" for array in arrays),
        }
        text = sources.read(path)
        for name, section in sections.items():
            text = text.replace(f"<{name}>", section)
        preamble = (
            sources.read("portable/map/index.h"),
            f"typedef struct {{ {fields}gk_offset numbers[{self._count()}]; }} gk_job;\n",
            sources.macros(macros),
            *self._functions.values(),
        )
        return sources.join({"GK_WIDE": self.wide, **defines}, *preamble, text)

    def call(self, source: str, name: str, groups: int, scratch: Mapping[int, int | None]) -> Call:
        """Return a launch with the numbers as they are now. `scratch` renames some arrays."""
        job, scalars = b"", []
        for key, (_, dtype) in self._fields().items():
            if isinstance(key, int):
                scalars.append((key, len(job), dtype.itemsize))
            job += self._constants.get(key, bytes(dtype.itemsize))
        bits, code = (64, "Q") if self.wide else (32, "I")
        numbers = [n % (1 << bits) for n in self.numbers] + [0] * (
            self._count() - len(self.numbers)
        )
        job += bytes(-len(job) % (bits // 8)) + struct.pack(f"{len(numbers)}{code}", *numbers)
        job += bytes(
            -len(job) % max([dtype.itemsize for _, dtype in self._scalars.values()], default=1)
        )
        arrays = tuple([scratch.get(value, value) for value in self._arrays])
        return Call(source, name, groups, arrays, job, tuple(scalars))

    def _fields(self) -> dict[object, tuple[str, DType]]:
        """Return the scalars, largest first, which leaves no padding between them."""
        return dict(sorted(self._scalars.items(), key=lambda item: -item[1][1].itemsize))

    def _count(self) -> int:
        return ceil_div(max(len(self.numbers), 1), 2) * 2


def moves_vectors(
    axes: Sequence[Axis], inner: int, starts: Sequence[tuple[int, int] | None], width: int
) -> bool:
    """Whether every array can move `width` elements of axis `inner` at once.

    `starts` has each operand's first address and its item size, or None for an index.
    """
    others = [axis for at, axis in enumerate(axes) if at != inner and axis.extent > 1]
    if others and axes[inner].extent % width:
        return False
    for k, (start, step) in enumerate(zip(starts, axes[inner].strides, strict=True)):
        if start is None or step == 0:
            continue
        address, itemsize = start
        alignment = min(itemsize * width, VECTOR_BYTES)
        rows = [axis.strides[k] * itemsize for axis in others]
        if step != 1 or any(offset % alignment for offset in (address, *rows)):
            return False
    return True


def starts_of(
    graph: Graph, program: Program, items: Iterable[Store | int]
) -> list[tuple[int, int] | None]:
    """Return what `moves_vectors` needs to know of these stores and operands."""
    starts: list[tuple[int, int] | None] = []
    for item in items:
        number, form = item[:2] if isinstance(item, Store) else program.instructions[item][3:5]
        if number is None or form is None:
            starts.append(None)
        else:
            itemsize = graph[number].dtype.itemsize
            starts.append((graph[number].misalignment + form.constant * itemsize, itemsize))
    return starts


def most_copies(program: Program, tuning: MapTuning, held_bytes: int = 0) -> int:
    """Return for how many points a thread can hold the operands and the code at once."""
    operands = [program.instructions[n].dtype for n in program.operands]
    operands += [program.instructions[store.source].dtype for store in program.stores]
    by_registers = (held_bytes or tuning.held_bytes) // max(
        sum(dtype.itemsize for dtype in operands), 1
    )
    by_code = tuning.copied_instructions // len(program.instructions)
    return floor_pow2(min(by_registers, by_code)) or 1
