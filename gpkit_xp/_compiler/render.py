"""Turns an expression into a C function that is valid in both kernel dialects.

Every value is held in its storage type, so each step rounds exactly as it would if it ran alone.
"""

from functools import lru_cache

import numpy as np

from .._runtime.expression import Expression, Step
from .._spec import dtypes, ops
from .._spec.dtypes import DType, c_type
from . import maths


def _is_stored_as_bits(dtype: DType) -> bool:
    return dtype in dtypes.HALF or dtype in dtypes.FP8


class _Writer:
    """Writes C for steps and conversions, and collects the functions that they call."""

    def __init__(self) -> None:
        self.needed: dict[str, str] = {}

    def source(self, signature: str, lines: list[str]) -> str:
        body = "".join(f"    {line}\n" for line in lines)
        return f"{''.join(self.needed.values())}GK_FN {signature} {{\n{body}}}\n"

    def step(
        self, step: Step, operands: list[tuple[str, DType]], target: str, by_scalar: bool = False
    ) -> str:
        """Return a block that assigns the result of `step` to the variable `target`."""
        op, promoted = step.op, step.promoted
        if op.name == "cast":
            return f"{target} = {self.convert(*operands[0], promoted)};"
        working = dtypes.float32 if promoted in dtypes.HALF and not op.half else promoted
        declarations = []
        for name, (value, dtype) in zip("abc", operands, strict=False):
            if promoted == dtypes.bool_ or (op.has_condition and name == "a"):
                declarations.append(f"const b8 {name} = {value} != 0;")
            else:
                value = self.convert(self.convert(value, dtype, promoted), promoted, working)
                declarations.append(f"const {c_type(working)} {name} = {value};")
        result = maths.library(working).expand(_formula(op, working, by_scalar), self.needed)
        if working != promoted and step.dtype == promoted:
            result = self.convert(f"({result})", working, promoted)
        elif step.dtype not in dtypes.COMPLEX:
            result = f"({c_type(step.dtype)})({result})"
        return f"{{ {' '.join(declarations)} {target} = {result}; }}"

    def convert(self, value: str, source: DType, target: DType) -> str:
        """Return C for `value` as `target`. It may evaluate `value` more than once."""
        if source == target:
            return value
        if source in dtypes.COMPLEX:
            return self._from_complex(value, source, target)
        if target in dtypes.COMPLEX:
            part = self.convert(value, source, dtypes.real_of(target))
            return f"{self._call('gk_complex', target)}({part}, 0)"
        if _is_stored_as_bits(source):
            wide = f"{self._call(f'gk_{c_type(source)}_to_f32')}({value})"
            return self.convert(wide, dtypes.float32, target)
        if _is_stored_as_bits(target):
            return f"{self._call(f'gk_f32_to_{c_type(target)}')}({self._to_odd(value, source)})"
        if dtypes.bool_ in (source, target):
            return f"({c_type(target)})({value} != 0)"
        if source in dtypes.FLOATING and target in dtypes.INTEGER:
            return _to_integer(value, source, target)
        return f"({c_type(target)}){value}"

    def _from_complex(self, value: str, source: DType, target: DType) -> str:
        if target == dtypes.bool_:
            return f"(b8)({value}.re != 0 || {value}.im != 0)"
        re, im = (
            self.convert(f"{value}.{part}", dtypes.real_of(source), dtypes.real_of(target))
            for part in ("re", "im")
        )
        return f"{self._call('gk_complex', target)}({re}, {im})" if target in dtypes.COMPLEX else re

    def _to_odd(self, value: str, source: DType) -> str:
        """Return C for `value` as a float32 that can be rounded again without harm."""
        if np.can_cast(source, dtypes.float32):
            return self.convert(value, source, dtypes.float32)
        return f"{self._call(f'gk_{source.kind}64_to_odd')}({value})"

    def _call(self, name: str, dtype: DType | None = None) -> str:
        library = maths.conversions() if dtype is None else maths.library(dtype)
        return library.expand(name, self.needed)


def _formula(op: ops.Op, dtype: DType, by_scalar: bool) -> str:
    if dtype in dtypes.HALF:
        return op.half
    if by_scalar and dtype.kind == "f" and op.real_by_scalar:
        return op.real_by_scalar
    formulas = {"b": op.boolean, "i": op.integer, "u": op.integer, "f": op.real, "c": op.complex}
    return formulas[dtype.kind]


def _to_integer(value: str, source: DType, target: DType) -> str:
    """Truncate and saturate; NaN gives 0. C leaves all but the first undefined."""
    limits, name = np.iinfo(target), c_type(target)
    literal = "f" if source == dtypes.float32 else ""
    low, beyond = f"{limits.min}.0{literal}", f"{limits.max + 1}.0{literal}"
    largest = f"({name}){limits.max:#x}u"
    smallest = f"({name})~{largest}"
    return (
        f"({name})({value} >= {beyond} ? {largest} : {value} > {low} ? ({name}){value} : "
        f"{value} == {value} ? {smallest} : ({name})0)"
    )


@lru_cache(maxsize=1024)
def render(name: str, expression: Expression) -> str:
    """Define `void name(inputs..., scalars..., out0 *, out1 *...)`, with the maths it calls."""
    types = expression.dtypes
    first_step = len(expression.inputs) + len(expression.scalars)
    parameters = [f"{c_type(types[value])} v{value}" for value in range(first_step)]
    parameters += [f"{c_type(dtype)} *out{i}" for i, dtype in enumerate(expression.output_dtypes)]
    writer = _Writer()
    lines = []
    for value, step in enumerate(expression.steps, first_step):
        operands = [(f"v{operand}", types[operand]) for operand in step.operands]
        lines.append(f"{c_type(step.dtype)} v{value};  // {step.op.name}")
        by_scalar = len(expression.inputs) <= step.operands[-1] < first_step
        lines.append(writer.step(step, operands, f"v{value}", by_scalar))
    lines += [f"*out{i} = v{value};" for i, value in enumerate(expression.outputs)]
    return writer.source(f"void {name}({', '.join(parameters)})", lines)


@lru_cache(maxsize=1024)
def render_op(name: str, op_name: str, dtype: DType) -> str:
    """Define the function `name`, which returns one op of operands that have `dtype`."""
    op = ops.TABLE[ops.OP[op_name]]
    results = {ops.PROMOTED: dtype, ops.BOOL: dtypes.bool_, ops.COMPONENT: dtypes.real_of(dtype)}
    result = results[op.result]
    operands = [(f"v{i}", dtype) for i in range(op.arity)]
    if op.has_condition:
        operands[0] = ("v0", dtypes.bool_)
    writer = _Writer()
    block = writer.step(Step(op, dtype, result, ()), operands, "result")
    parameters = ", ".join(f"{c_type(kind)} {value}" for value, kind in operands)
    return writer.source(
        f"{c_type(result)} {name}({parameters})",
        [f"{c_type(result)} result;", block, "return result;"],
    )


@lru_cache(maxsize=1024)
def render_cast(name: str, source: DType, target: DType) -> str:
    """Define the function `name`, which returns its `source` operand converted to `target`."""
    writer = _Writer()
    line = f"return {writer.convert('a', source, target)};"
    return writer.source(f"{c_type(target)} {name}({c_type(source)} a)", [line])
