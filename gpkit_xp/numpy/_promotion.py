"""NumPy's rules for dtypes. NumPy itself is asked, and its answers are kept.

The *type* of an operand is its dtype, or `int`, `float` or `complex` for a Python number, which
adapts to the other operands (NEP 50).
"""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from .._runtime.backend import Backend
from .._spec import dtypes, ops
from .._spec.dtypes import DType

OperandType: TypeAlias = DType | type

# The rows of the op table that are not named as NumPy's ufuncs are.
_ROW_NAMES = {
    "absolute": "abs", "arccos": "acos", "arccosh": "acosh", "arcsin": "asin", "arcsinh": "asinh",
    "arctan": "atan", "arctan2": "atan2", "arctanh": "atanh", "conjugate": "conj", "fabs": "abs",
    "float_power": "pow", "invert": "bitwise_invert", "left_shift": "bitwise_left_shift",
    "power": "pow", "right_shift": "bitwise_right_shift", "rint": "round",
}  # fmt: skip
_HASHABLE = (type, np.dtype, str)
_SINGLE = {dtypes.float64: dtypes.float32, dtypes.complex128: dtypes.complex64}


class UnsupportedDataError(TypeError):
    """Values or a dtype that only a NumPy array can hold."""


def as_dtype(dtype: Any) -> DType:
    """Return the dtype that a dtype object, a scalar type or a name stands for."""
    return _known_dtype(dtype) if isinstance(dtype, _HASHABLE) else _find_dtype(dtype)


def _find_dtype(dtype: Any) -> DType:
    if isinstance(dtype, str) and dtype in dtypes.NAMES:
        return dtypes.from_name(dtype)
    given = np.dtype(dtype)
    code = dtypes.code_of(given.newbyteorder("="))
    if code < 0:
        # Records get no way by the host: Dask asks for them, and stays on the device if refused.
        raise (TypeError if given.names else UnsupportedDataError)(
            f"gpkit_xp.numpy has booleans, and numbers of up to double precision, but not the "
            f"dtype {given}; keep such data in a NumPy array"
        )
    if not given.isnative:
        raise UnsupportedDataError(
            f"an array of gpkit_xp.numpy has the byte order of the machine, so it cannot be "
            f"{given.str}; convert on the host, as in x.get().astype({given.str!r})"
        )
    return dtypes.from_code(code)


_known_dtype = lru_cache(maxsize=256, typed=True)(_find_dtype)


def native(dtype: DType) -> DType:
    """Return the dtype that host data of `dtype`, in either byte order, has once it is uploaded."""
    return as_dtype(dtype if dtype.isnative else dtype.newbyteorder("="))


def available(dtype: DType, backend: Backend) -> DType:
    """Return `dtype`, or single precision if `backend` has no double precision."""
    return dtype if backend.has_float64 else _SINGLE.get(dtype, dtype)


def _without_bfloat16(types: tuple[Any, ...]) -> tuple[list[Any], dict[DType, DType]]:
    """Put float16 in the place of bfloat16. Also return what to put back in NumPy's answer."""
    found = {one for one in types if one in dtypes.HALF or one in dtypes.FP8}
    for dtype in found:
        dtypes.require_category("gpkit_xp.numpy", dtype, dtypes.ALL, "each operand")
    half = dtypes.float16 if len(found) == 1 else dtypes.float32
    replaced = [half if one in dtypes.HALF else one for one in types]
    return replaced, {half: found.pop()} if len(found) == 1 else {}


# A dtype equals the Python type that it is the default for, so the caches tell types apart.
@lru_cache(maxsize=1024, typed=True)
def common_dtype(*types: OperandType) -> DType:
    """Return the dtype that operands of these types promote to."""
    if all(one is types[0] for one in types):
        return as_dtype(types[0])
    replaced, restored = _without_bfloat16(types)
    common = np.result_type(*[one() if isinstance(one, type) else one for one in replaced])
    return restored[common] if common in restored else as_dtype(common)


@lru_cache(maxsize=1024, typed=True)
def loop_dtypes(
    ufunc: np.ufunc, dtype: DType | None, casting: Any, *types: OperandType
) -> tuple[DType, ...]:
    """Return the dtypes that `ufunc` converts its operands to, then those of its results."""
    (dtype, *replaced), restored = _without_bfloat16((dtype, *types))
    signature = (None,) * ufunc.nin + (dtype,) * ufunc.nout
    given = (*replaced, *[None] * ufunc.nout)
    found = ufunc.resolve_dtypes(given, signature=signature, casting=casting)
    return tuple([restored[one] if one in restored else as_dtype(one) for one in found])


def can_cast(source: DType, target: DType, casting: Any) -> bool:
    """Whether NumPy's rule `casting` lets `source` convert to `target`."""
    if source == target or casting == "unsafe":
        return True
    if dtypes.float16 not in (source, target):
        source, target = (dtypes.float16 if one in dtypes.HALF else one for one in (source, target))
    return np.can_cast(source, target, casting)


def row_of(name: str) -> int:
    """Return the row of the op table for NumPy's ufunc `name`, or -1 if it has none."""
    return ops.OP.get(_ROW_NAMES.get(name, name), -1)


def row_dtype(row: int, loop: tuple[DType, ...]) -> DType | None:
    """Return the dtype in which the op in `row` computes what `loop` does, if there is one."""
    op = ops.TABLE[row]
    if op.accepts == dtypes.BOOLEAN:
        return dtypes.bool_
    return loop[0] if loop[0] == loop[op.arity - 1] and loop[0] in op.accepts else None


def quick_dtype(name: str, *types: OperandType) -> DType | None:
    """Return the dtype in which one op computes `where` or the ufunc `name`, if one op does."""
    if name == "where":
        return common_dtype(*types)
    return row_dtype(row_of(name), loop_dtypes(getattr(np, name), None, "same_kind", *types))
