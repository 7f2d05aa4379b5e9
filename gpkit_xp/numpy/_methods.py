"""The parts of `ndarray` that are written in Python. Only `install` leads from there to here."""

import inspect
import operator
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._api import inspection, printing
from .._core import BaseArray, backend_of, for_read, unwrap
from . import (
    _conversion,
    _dispatch,
    _elementwise,
    _making,
    _matmul,
    _shaping,
    _sorting,
    _subscripts,
    _ufuncs,
)
from ._arguments import ArrayLike, DTypeLike, as_dtype, as_result, asarray, ndarray, to_strict
from ._attributes import Flags, Flat
from ._calls import has_own_ufuncs
from ._indexing import compress
from ._ndarray import from_view, is_scalar, set_methods
from ._partitions import partition
from ._promotion import can_cast

# `a.name(...)` is the function `name(a, ...)`.
_MIRRORED = (
    "all", "any", "argmax", "argmin", "argpartition", "argsort", "choose", "clip", "cumprod",
    "cumsum", "diagonal", "dot", "max", "mean", "min", "nonzero", "prod", "put", "ravel", "repeat",
    "round", "searchsorted", "squeeze", "std", "sum", "swapaxes", "take", "trace", "var",
)  # fmt: skip
_OPERANDS = (BaseArray, np.ndarray, np.generic, int, float, complex, list, tuple, range)


def _is_operand(x: object) -> bool:
    """Whether an operator takes `x`, rather than leave the work to the class of `x`."""
    if isinstance(x, _OPERANDS):
        return not isinstance(x, np.ndarray) or type(x) in (np.ndarray, np.memmap)
    has_priority = getattr(type(x), "__array_priority__", 0) > 0
    is_array_like = hasattr(type(x), "__array__") or hasattr(x, "__cuda_array_interface__")
    return is_array_like and not has_priority and not has_own_ufuncs(x)


def _operate(name: str, *operands: Any, out: ndarray | None = None) -> Any:
    if out is None and not all(map(_is_operand, operands)):
        return NotImplemented
    if name == "multiply" and _repeats_sequence(*operands):
        return NotImplemented
    if out is not None:  # Python would fall back on `x = x + y`, which writes nothing
        operands = tuple([asarray(x, like=out) if has_own_ufuncs(x) else x for x in operands])
    return getattr(_ufuncs, name)(*operands, out=out)


def _repeats_sequence(a: Any, b: Any) -> bool:
    """Whether `a * b` is a list and an integer scalar, which NumPy leaves to the list."""
    sequence, count = (a, b) if is_scalar(b) else (b, a)
    return is_scalar(count) and count.dtype.kind in "iu" and isinstance(sequence, list | tuple)


def _multiply_matrices(a: Any, b: Any, out: ndarray | None = None) -> Any:
    is_ours = type(a) is type(b) or (_is_operand(a) and _is_operand(b))
    return _matmul.matmul(a, b, out) if is_ours else NotImplemented


def _as_text(x: ndarray) -> str:
    return printing.elements(x) if x.ndim else str(Methods.get(x))


def _download(cause: str, x: ndarray) -> NDArray[Any]:
    return backend_of(x).to_numpy_for(cause, for_read(x))


def _shape_from(args: tuple[Any, ...]) -> Any:
    """Return a shape or axes that came either as one argument or as one argument each."""
    return args[0] if len(args) == 1 else args


class Methods:
    """Each attribute becomes one of `ndarray`."""

    # An array is not `Hashable`, although one that stands for a scalar has a hash.
    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__ = _dispatch.array_ufunc
    __array_function__ = _dispatch.array_function

    def __array_namespace__(self: Any, /, *, api_version: str | None = None) -> ModuleType:
        """Return the `gpkit_xp.numpy` module."""
        return inspection.namespace_for(api_version, "gpkit_xp.numpy")

    def __reduce_ex__(self: Any, protocol: Any) -> tuple[Any, ...]:
        if is_scalar(self):
            return operator.getitem, (self[...], ())
        return asarray, (to_strict(self),)

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        if self.ndim:
            raise TypeError("round: only a 0-D array is a number; use the method a.round()")
        return round(self.item()) if ndigits is None else _elementwise.round(self, ndigits)

    def __trunc__(self: Any) -> int:
        return int(self)

    def is_integer(self: Any) -> bool:
        """Return whether the only element is a whole number, as that method of a scalar does."""
        return float(self.item()).is_integer()

    @property
    def real(self: Any) -> ndarray:
        """A view of the real parts."""
        return _elementwise.real(self)

    @real.setter
    def real(self: Any, value: ArrayLike) -> None:
        self.real[...] = value

    @property
    def imag(self: Any) -> ndarray:
        """A view of the imaginary parts; of a real array, read-only zeros."""
        return _elementwise.imag(self)

    @imag.setter
    def imag(self: Any, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"imag: an array of {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    @property
    def flat(self: Any) -> Flat:
        """The elements in row-major order, to be indexed, written or iterated over."""
        return Flat(self)

    @flat.setter
    def flat(self: Any, value: ArrayLike) -> None:
        Flat(self)[:] = value

    @property
    def flags(self: Any) -> Flags:
        """Has `c_contiguous`, `f_contiguous` and `writeable`."""
        return Flags(self)

    def setflags(self: Any, write: bool | None = None) -> None:
        """Make the array read-only, if `write` is false."""
        if write is not None:
            self.flags.writeable = write

    def get(self: Any) -> NDArray[Any]:
        """Return a contiguous NumPy copy, from any device."""
        return backend_of(self).to_numpy(for_read(self))

    def item(self: Any, *args: Any) -> Any:
        """Return the only element, or the one at a flat position or an index, as Python's."""
        key = _shape_from(args)
        element = self if key == () else self[key] if isinstance(key, tuple) else self.flat[key]
        if element.size != 1:
            raise ValueError(f"item: only one element converts, got shape {element.shape}")
        return element.get().item()

    def tolist(self: Any) -> Any:
        """Return the elements as nested lists of Python's numbers."""
        return _download("tolist", self).tolist()

    def tobytes(self: Any, order: str = "C") -> Any:
        """Return the bytes of the elements."""
        return _download("tobytes", self.ravel(order)).tobytes()

    def tofile(self: Any, fid: Any, sep: str = "", format: str = "%s") -> None:
        """Write the elements to a file, as `numpy.ndarray.tofile` does."""
        _download("tofile", self).tofile(fid, sep, format)

    def astype(
        self: Any,
        dtype: DTypeLike,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> ndarray:
        """Return the array converted to `dtype`."""
        dtype = as_dtype(dtype)
        if not can_cast(self.dtype, dtype, casting):
            raise TypeError(f"astype: cannot cast {self.dtype} to {dtype} by the rule {casting!r}")
        x = _conversion.astype(self, dtype, copy=copy)
        return as_result(x) if is_scalar(self) else x if order == "K" else asarray(x, order=order)

    def view(self: Any, dtype: DTypeLike = None, type: Any = None) -> ndarray:
        """Return a view of the same bytes, as `dtype` if given."""
        view = unwrap(self)
        return from_view(view if dtype in (None, ndarray) else view.reinterpret(as_dtype(dtype)))

    def copy(self: Any, order: str = "C") -> ndarray:
        """Return a copy."""
        x = self.__copy__() if order == "C" else _conversion.copy(self, order)
        return as_result(x) if is_scalar(self) else x

    def fill(self: Any, value: Any) -> None:
        """Write one value into every element."""
        if _shaping.ndim(value):
            raise ValueError("fill: value must be a scalar; to broadcast, write a[...] = value")
        self[...] = value

    def flatten(self: Any, order: str = "C") -> ndarray:
        """Return the elements as a new vector."""
        return _shaping.ravel(self, order).__copy__()

    def reshape(self: Any, *shape: Any, order: str = "C", copy: bool | None = None) -> ndarray:
        """Return the elements in a new shape, as a view where the strides allow it."""
        return _shaping.reshape(self, _shape_from(shape), order, copy=copy)

    def transpose(self: Any, *axes: Any) -> ndarray:
        """Return a view with the axes in this order; by default, in reverse order."""
        return _shaping.transpose(self, _shape_from(axes) if axes else None)

    def conj(self: Any) -> ndarray:
        """Return the complex conjugates; a real array is returned as it is."""
        return _ufuncs.conjugate(self) if self.dtype.kind == "c" else asarray(self)

    conjugate = conj

    def compress(self: Any, condition: ArrayLike, axis: Any = None, out: Any = None) -> ndarray:
        """Return the slices along `axis` for which the vector `condition` is true."""
        return compress(condition, self, axis, out)

    def sort(self: Any, axis: int = -1, *args: Any, **options: Any) -> None:
        """Sort in place along `axis`."""
        self[...] = _sorting.sort(self, axis, *args, **options)

    def partition(self: Any, kth: Any, axis: int = -1, *args: Any, **options: Any) -> None:
        """Partition in place along `axis`."""
        self[...] = partition(self, kth, axis, *args, **options)


def install(functions: dict[str, Any]) -> None:
    """Complete `ndarray`, given the `functions` of the package by their names."""
    delegates = SimpleNamespace(
        as_text=_as_text,
        asarray=asarray,
        assignable=_subscripts.assignable,
        describe=lambda x: printing.describe(x, "array("),
        empty=_making.empty,
        get_indexed=_subscripts.get_indexed,
        multiply_matrices=_multiply_matrices,
        operate=_operate,
        set_indexed=_subscripts.set_indexed,
    )
    of_any_class = vars(type("Empty", (), {}))
    written = {name: value for name, value in vars(Methods).items() if name not in of_any_class}
    mirrored = {name: inspect.unwrap(functions[name]) for name in _MIRRORED}
    set_methods(delegates, written | mirrored)
