"""What `a.flat` and `a.flags` return."""

from collections.abc import Iterator
from typing import Any

from .._core import unwrap
from ._arguments import ArrayLike, beside, ndarray
from ._conversion import is_fortran
from ._indexing import positions, set_flat
from ._joining import resize
from ._ndarray import forbid_writing
from ._shaping import reshape

_SHORT_NAMES = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}


class Flat:
    """The elements of an array in row-major order, to be indexed, written or iterated over."""

    def __init__(self, base: ndarray) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[ndarray]:
        return iter(self.copy())

    def __getitem__(self, key: Any) -> ndarray:
        selected = reshape(self.base, (len(self),))[key]
        return selected.__copy__() if selected.ndim else selected

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        values = beside(self.base, value, self.base.dtype)
        if values.size > 1:
            values = resize(values, positions(self.base, len(self))[key].shape)
        if values.size:
            set_flat(self.base, key, values.reshape(()) if values.size == 1 else values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.copy().__array__(dtype)

    @property
    def data(self) -> ndarray:
        """What `asarray` takes this for."""
        return self.copy()

    def copy(self) -> ndarray:
        """Return the elements as a new vector."""
        return reshape(self.base, (len(self),), copy=True)


class Flags:
    """The layout of an array, and whether it can be written. Names also work as keys."""

    def __init__(self, x: ndarray) -> None:
        self._x = x

    @property
    def c_contiguous(self) -> bool:
        return unwrap(self._x).is_contiguous

    contiguous = c_contiguous

    @property
    def f_contiguous(self) -> bool:
        return is_fortran(unwrap(self._x))

    @property
    def writeable(self) -> bool:
        return not unwrap(self._x).readonly

    @writeable.setter
    def writeable(self, allowed: bool) -> None:
        if not allowed:
            forbid_writing(self._x)
        elif not self.writeable:
            raise ValueError("a read-only array cannot be made writeable; write to a copy of it")

    def __getitem__(self, name: str) -> bool:
        return bool(getattr(self, _SHORT_NAMES.get(name, name.lower())))

    def __setitem__(self, name: str, value: bool) -> None:
        setattr(self, _SHORT_NAMES.get(name, name.lower()), value)

    def __repr__(self) -> str:
        names = ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE")
        return "".join(f"  {name} : {self[name]}\n" for name in names)
