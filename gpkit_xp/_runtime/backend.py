"""The backend interface: what a device must provide, and what every device gets from it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from .._spec import dtypes
from .._spec.dtypes import DType
from . import host_copies, trace
from .memory import Pool
from .runtime import Queue, Runtime
from .steps import Plan
from .view import Scalar, View

if TYPE_CHECKING:  # importing the package does not pay for the records
    from .tuning import Tuning

__all__ = ["B", "Backend", "Family", "Primitives", "Table"]

B = TypeVar("B", bound="Backend")
F = TypeVar("F", bound="Family[Any]")


class Family(Generic[B]):
    """A group of primitives beyond map and reduce, declared in `primitives/`."""

    def __init__(self, backend: B) -> None:
        self.backend = backend


# For the interface of each family that a backend has, the class that implements it.
Table: TypeAlias = Mapping[type, Callable[[Any], Family[Any]]]
# Gives a backend's table. Importing all its classes takes a while, and maps and folds need none.
Primitives: TypeAlias = Callable[[], Table]


class Backend(Runtime):
    """One device. It sees memory only as `View`s, which the core's gates hand out."""

    kind: ClassVar[str]
    tuning: "Tuning"  # plans depend on it, so whoever replaces it clears them

    def __init__(
        self, index: int, name: str, capacity: int, primitives: Primitives, *, caching: bool
    ) -> None:
        self.index = index
        self.name = name
        self.pool = Pool(self, capacity, caching)
        self.largest_buffer = capacity
        self._primitives = primitives
        self._families: dict[type, Any] = {}

    # What a device provides.

    def allocate(self, nbytes: int) -> tuple[int, object]:
        """Return new memory as (address, handle), or raise `MemoryError`.

        The address is 0 on a device that has handles only. `nbytes` is at least 1.
        """
        raise NotImplementedError

    def release(self, address: int, handle: Any) -> None:
        """Give back what `allocate` returned, once the work queued on it is done."""

    def release_foreign(self, owner: object, queue: Queue) -> None:
        """Drop `owner`, which keeps another library's memory alive, once our work on it is done.

        Called when an adopted buffer dies: on any thread, perhaps at exit. It must not block.
        """

    def drop_caches(self) -> None:
        """Free what the backend holds outside the pool, such as plans, because memory is short."""

    def upload(self, target: View, source: NDArray[Any]) -> None:
        """Copy between contiguous arrays of one size. `source` may change as soon as it returns."""
        raise NotImplementedError

    def download(self, target: NDArray[Any], source: View) -> None:
        """Copy between contiguous arrays of one size, after the queued work, and wait for it."""
        raise NotImplementedError

    def from_peer(self, source: View) -> View | None:
        """Return a contiguous copy of another device's `source`, unless that needs the host."""
        return None

    def wait(self) -> None:
        """Return when the whole device is idle, other libraries' streams included."""

    def order(self, earlier: Queue, later: Queue) -> None:
        """Make work that `later` gets from now on wait for the work that `earlier` has now."""

    def follow_device(self, queue: Queue) -> None:
        """Make work that `queue` gets from now on wait for the work of every library's streams."""

    def launch_failed(self, status: int, kernel: str) -> None:
        """Raise the exception for the driver `status` that launching a kernel returned."""
        raise NotImplementedError

    def pace(self) -> None:
        """Keep the queue of launches bounded, and set `next_pace`, if the driver does not."""

    def copy(self, target: View, source: View) -> None:
        """Broadcast and convert `source` into `target`, which it must not overlap."""
        raise NotImplementedError

    def fill(self, target: View, value: complex) -> None:
        """Set every element of `target` to the Python scalar `value`."""
        raise NotImplementedError

    # What a device that `fuses` provides.

    def new_interpreter(self) -> object:
        """Return a `_compiler.tape.Interpreter` for the device's present tuning."""
        raise NotImplementedError

    def load_interpreter(self, level: int, wait: bool) -> bool:
        """Give the interpreter its kernel of `level`. Without `wait`, only if that is built."""
        raise NotImplementedError

    def prepare(self, plan: Plan, key: bytes, wait: bool) -> None:
        """Give `plan` the steps for the graph `key`. Without `wait`, only if they are built."""
        raise NotImplementedError

    # What any other device provides. Ops and folds are rows of their tables.

    def apply(
        self, target: View, op: int, promoted: DType, operands: list[View | Scalar], masked: bool
    ) -> None:
        """Set `target` to an op. If it is a `masked` `where`, write only what it selects."""
        raise NotImplementedError

    def fold(
        self, target: View, fold: int, source: View, axes: tuple[int, ...], correction: float
    ) -> None:
        """Set `target` to a fold of `source`."""
        raise NotImplementedError

    def count_up(self, target: View) -> None:
        """Set the int64 vector `target` to 0, 1, 2, ..."""
        raise NotImplementedError

    # What every device gets.

    def find(self, family: type[F]) -> F | None:
        """Return this device's implementation of `family`, if it has one."""
        if family not in self._families:
            implementation = self._primitives().get(family)
            self._families.setdefault(family, implementation(self) if implementation else None)
        return cast("F | None", self._families[family])

    def get(self, family: type[F]) -> F:
        """Return this device's implementation of a `family` that every device has."""
        found = self.find(family)
        assert found is not None, f"{self.device} has no {family.__name__}"
        return found

    def supports(self, dtype: DType) -> bool:
        """Whether arrays of `dtype` can live on this device."""
        return self.has_float64 or dtype not in dtypes.DOUBLE

    @property
    def default_float(self) -> DType:
        """The default real floating-point dtype."""
        return dtypes.float64 if self.has_float64 else dtypes.float32

    def clone(self, source: View, dtype: DType | None = None) -> View:
        """Return a contiguous copy of `source`, converted to `dtype` if one is given."""
        target = self.empty(source.shape, source.dtype if dtype is None else dtype)
        self.copy(target, source)
        return target

    def contiguous(self, source: View) -> View:
        """Return `source` if it is contiguous, else a contiguous copy."""
        return source if source.is_contiguous else self.clone(source)

    def from_numpy(self, source: NDArray[Any]) -> View:
        """Return a contiguous copy on this device of a host array with one of our dtypes."""
        target = self.empty(source.shape, source.dtype)
        if source.size:
            self.calling()
            self.upload(target, np.asarray(source, order="C"))
            self._trace_transfer("upload", target)
        return target

    def to_numpy(self, source: View) -> NDArray[Any]:
        """Return a contiguous copy of `source` on the host."""
        self.check()
        target = np.empty(source.shape, source.dtype)
        if source.size:
            source = self.contiguous(source)
            self.calling()
            self.download(target, source)
            self._trace_transfer("download", source)
        return target

    def to_numpy_for(self, cause: str, source: View) -> NDArray[Any]:
        """`to_numpy` for a user's data, which `host_copies` reports as the work of `cause`."""
        host_copies.report(source, cause)
        return self.to_numpy(source)

    def calling(self) -> None:
        """Tell `explain` that a call of a maths library, or a transfer, begins."""
        if trace.listeners:
            trace.begin(self)

    def called(self, name: str, *operands: View) -> None:
        """Count one call of a maths library as a launch, and report it to `explain`."""
        self.launches += 1
        if trace.listeners:
            nbytes = sum(view.nbytes for view in operands)
            trace.emit(trace.Record("library", name, str(self.device), nbytes))

    def _trace_transfer(self, kind: str, view: View) -> None:
        if trace.listeners and self.kind != "cpu":
            name = f"{view.dtype}{list(view.shape)}"
            trace.emit(trace.Record(kind, name, str(self.device), view.nbytes))
