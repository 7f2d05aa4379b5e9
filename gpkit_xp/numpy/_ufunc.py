"""The class of the elementwise functions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import BaseArray, backend_of, unwrap
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.shapes import broadcast_shapes
from . import _ufunc_methods
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    as_arrays,
    as_dtype,
    as_mask,
    as_operands,
    as_result,
    asarray,
    beside,
    ndarray,
    require_out,
    type_of,
    write_where,
)
from ._calls import QuickCall, compute, has_own_ufuncs
from ._ndarray import from_view
from ._promotion import available, can_cast, loop_dtypes, row_dtype, row_of

__all__ = ["ufunc"]

_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


class ufunc(QuickCall):
    """An elementwise function, which takes `out=`, `where=`, `dtype=` and `casting=`.

    It has the dtypes of NumPy's ufunc `name`. The row of the op table with that meaning computes
    it, and `otherwise` does for the dtypes that the row lacks, or if there is no row.
    """

    __module__ = "gpkit_xp.numpy"

    def __init__(self, name: str, otherwise: Callable[..., Any] | None = None) -> None:
        self._numpy: np.ufunc = getattr(np, name)
        self._row, self._otherwise = row_of(name), otherwise
        super().__init__(name if self._row >= 0 else None)
        self.__name__, self.__doc__ = name, f"Do what `numpy.{name}` does, on the device."
        self.nin, self.nout, self.nargs = self._numpy.nin, self._numpy.nout, self._numpy.nargs
        self.identity, self.signature = self._numpy.identity, None

    def __repr__(self) -> str:
        return f"<gpkit_xp.numpy ufunc {self.__name__!r}>"

    def __reduce__(self) -> str:
        return self.__name__

    def _call(
        self,
        *args: Any,
        out: Any = None,
        where: ArrayLike = True,
        dtype: DTypeLike = None,
        casting: str = "same_kind",
        order: str = "K",
        subok: bool = True,
    ) -> Any:
        inputs, outs = args[: self.nin], self._outputs(args, out)
        if any(map(has_own_ufuncs, inputs)):
            masked = {} if where is True else {"where": where}
            return self._numpy(*inputs, out=outs, dtype=dtype, casting=casting, **masked)
        if outs[0] is not None and not any(isinstance(x, BaseArray) for x in inputs):
            operands = as_operands(*inputs, outs[0])[:-1]
        else:
            operands = as_operands(*inputs)
        is_plain = dtype is None and casting == "same_kind"
        if is_plain and (result := self._apply_row(*operands)) is not None:
            return self._store(result, outs[0], where)
        results = self._apply(operands, dtype, casting, outs[0])
        stored = [self._store(x, to, where, casting) for x, to in zip(results, outs, strict=True)]
        return stored[0] if self.nout == 1 else tuple(stored)

    def _outputs(self, args: tuple[Any, ...], out: Any) -> tuple[Any, ...]:
        """Return the array that each result goes into, or None."""
        name, given = self.__name__, args[self.nin :]
        if not self.nin <= len(args) <= self.nargs:
            raise TypeError(f"{name}: takes {self.nin} operands, got {len(args)} arguments")
        if out is not None and out is not ...:
            if given:
                raise TypeError(f"{name}: out is given both by position and by name")
            given = out if isinstance(out, tuple) else (out,)
            if len(given) != self.nout:
                raise ValueError(f"{name}: out must hold {self.nout} arrays, got {len(given)}")
        given += (None,) * (self.nout - len(given))
        return tuple([None if x is None else require_out(name, x) for x in given])

    def loop_for(
        self, x: ndarray, *types: Any, dtype: Any = None, casting: str = "same_kind"
    ) -> Any:
        """Return the dtypes of the operands and the results, on the device of `x`."""
        loop = loop_dtypes(self._numpy, None if dtype is None else as_dtype(dtype), casting, *types)
        return tuple([available(one, backend_of(x)) for one in loop])

    def _apply(self, operands: list[Any], dtype: Any, casting: str, out: Any) -> tuple[Any, ...]:
        x = next((one for one in operands if type(one) is ndarray), out)
        loop = self.loop_for(x, *map(type_of, operands), dtype=dtype, casting=casting)
        if self.__name__ in _COMPARISONS and loop[0].kind in "iu":
            operands, loop = _comparable(operands, loop)
        direct = row_dtype(self._row, loop) if self._row >= 0 else None
        if direct is not None and any(type(one) is ndarray for one in operands):
            return (compute(self._row, direct, *operands),)
        arrays = [beside(x, one, wanted) for one, wanted in zip(operands, loop, strict=False)]
        if direct is not None:
            results: Any = compute(self._row, direct, *arrays)
        elif loop[0] == dtypes.bool_ and self._row >= 0:
            results = compute(self._row, dtypes.uint8, *arrays)
        else:
            assert self._otherwise is not None
            results = self._otherwise(*arrays)
        pairs = zip(results if self.nout > 1 else [results], loop[self.nin :], strict=True)
        return tuple([as_result(asarray(result, wanted)) for result, wanted in pairs])

    def _store(
        self, result: ndarray, out: ndarray | None, where: Any = True, casting: Any = "same_kind"
    ) -> ndarray:
        name = self.__name__
        mask = None if where is True else as_mask(name, result, where)
        if out is None and mask is None:
            return result
        shapes = [x.shape for x in (result, out, mask) if x is not None]
        shape = broadcast_shapes(name, *shapes)
        if out is None:
            return from_view(unwrap(result).broadcast(shape)).__copy__()
        if not can_cast(result.dtype, out.dtype, casting):
            raise TypeError(
                f"{name}: cannot cast the result from {result.dtype} to {out.dtype} with casting "
                f"rule {casting!r}; for an in-place operator, write x = x op y"
            )
        if shape != out.shape:
            raise ValueError(f"{name}: a result of shape {shape} does not fit out, {out.shape}")
        if mask is None:
            out[...] = result
        else:
            write_where(name, out, mask, result)
        return out

    def reduce(
        self,
        array: ArrayLike,
        axis: Axes = 0,
        dtype: DTypeLike = None,
        out: ndarray | None = None,
        keepdims: bool = False,
        initial: Any = None,
        where: ArrayLike = True,
    ) -> ndarray:
        """Combine the elements along `axis`."""
        return _ufunc_methods.reduce(self, array, axis, dtype, out, keepdims, initial, where)

    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: ndarray | None = None
    ) -> ndarray:
        """Return each intermediate result of `reduce`.

        >>> gnp.maximum.accumulate(gnp.array([1, 3, 2, 5])).tolist()
        [1, 3, 3, 5]
        """
        return _ufunc_methods.accumulate(self, array, axis, dtype, out)

    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike = None,
        out: ndarray | None = None,
    ) -> ndarray:
        """Combine the elements from each of `indices` up to the next, or up to the end."""
        return _ufunc_methods.reduceat(self, array, indices, axis, dtype, out)

    def outer(self, a: ArrayLike, b: ArrayLike, /, **options: Any) -> ndarray:
        """Apply the function to each pair of an element of `a` and one of `b`."""
        _ufunc_methods.require_binary(self, "outer")
        a, b = as_arrays(a, b)
        return self(a[(..., *[None] * b.ndim)], b, **options)

    def at(self, a: ndarray, indices: Any, b: ArrayLike = None, /) -> None:
        """Update `a[indices]` in place, once for each time that an index occurs."""
        _ufunc_methods.at(self, a, indices, b)


def _comparable(operands: list[Any], loop: tuple[DType, ...]) -> tuple[list[Any], Any]:
    """Put an infinity in the place of a Python integer that the other operand cannot reach."""
    limits = np.iinfo(loop[0])
    for at, one in enumerate(operands):
        if type(one) is int and not limits.min <= one <= limits.max:
            operands = [*operands[:at], math.inf if one > 0 else -math.inf, *operands[at + 1 :]]
            return operands, (dtypes.float32, dtypes.float32, dtypes.bool_)
    return operands, loop
