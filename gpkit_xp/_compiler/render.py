"""Turns ops and casts into C functions that are valid in both kernel dialects.

Every value is held in its storage type, so each step rounds exactly as it would if it ran alone.
"""

from functools import lru_cache

import numpy as np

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

    def op(
        self, op: ops.Op, promoted: DType, types: tuple[DType, ...], by_scalar: bool
    ) -> list[str]:
        """Return the lines of a function that applies `op` to its parameters x0, x1, ..."""
        result_type = _result_of(op, promoted)
        working = dtypes.float32 if promoted in dtypes.HALF and not op.half else promoted
        lines = []
        for at, (name, dtype) in enumerate(zip("abc", types, strict=False)):
            if dtype == promoted == dtypes.bool_ or (op.has_condition and name == "a"):
                lines.append(f"const b8 {name} = x{at} != 0;")
            else:
                value = self.convert(self.convert(f"x{at}", dtype, promoted), promoted, working)
                lines.append(f"const {c_type(working)} {name} = {value};")
        result = maths.library(working).expand(_formula(op, working, by_scalar), self.needed)
        if working != promoted and result_type == promoted:
            result = self.convert(f"({result})", working, promoted)
        elif result_type not in dtypes.COMPLEX:
            result = f"({c_type(result_type)})({result})"
        return [*lines, f"return {result};"]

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


def _result_of(op: ops.Op, promoted: DType) -> DType:
    if op.result == ops.BOOL:
        return dtypes.bool_
    return dtypes.real_of(promoted) if op.result == ops.COMPONENT else promoted


@lru_cache(maxsize=4096)
def render_op(
    name: str, op_name: str, promoted: DType, types: tuple[DType, ...] = (), by_scalar: bool = False
) -> str:
    """Define the function `name`, which applies an op in the dtype `promoted`.

    Its parameters have that dtype too, unless `types` gives theirs. `by_scalar` says that the last
    one is the same for all threads.
    """
    op = ops.TABLE[ops.OP[op_name]]
    types = types or (dtypes.bool_,) * op.has_condition + (promoted,) * (
        op.arity - op.has_condition
    )
    writer = _Writer()
    lines = writer.op(op, promoted, types, by_scalar)
    parameters = ", ".join(f"{c_type(dtype)} x{at}" for at, dtype in enumerate(types))
    return writer.source(f"{c_type(_result_of(op, promoted))} {name}({parameters})", lines)


@lru_cache(maxsize=1024)
def render_cast(name: str, source: DType, target: DType) -> str:
    """Define the function `name`, which returns its `source` operand converted to `target`."""
    writer = _Writer()
    line = f"return {writer.convert('a', source, target)};"
    return writer.source(f"{c_type(target)} {name}({c_type(source)} a)", [line])
