"""One NVIDIA GPU: its primary context, memory, copies and kernels."""

import contextlib
import ctypes
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from ctypes import c_int, c_size_t, c_void_p
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from ..._runtime.backend import Primitives, Table
from ..._runtime.launch import Kernel
from ..._runtime.runtime import Queue
from ..._runtime.view import View
from ..._spec.errors import DeviceError
from . import cards, compiler
from .architecture import COURIER, OLDEST, Architecture
from .driver import libcuda, native, peers, toolkit
from .driver.copier import Copier
from .driver.courier import Courier
from .driver.kernel import CudaKernel, Module
from .driver.streams import CudaEvent, parting_event

# Values of CUdevice_attribute.
_MULTIPROCESSORS, _L2_BYTES, _MAJOR, _MINOR = 16, 38, 75, 76
_DOUBLE_RATIO, _SHARED_OPT_IN = 87, 97
_DYNAMIC_SHARED = 8  # of CUfunction_attribute
_CONTEXT_EVENTS_FROM = (12, 5)  # the CUDA whose driver brought cuCtxRecordEvent
_MOST_UNUSED = 256  # modules that may wait for the program to synchronize
# Twice this many is well short of the thousand or so launches that the driver will queue.
_LAUNCHES_PER_PACE = 128

_working: list["CudaBackend"] = []  # those that have a context


def count() -> int:
    """Return the number of GPUs, or raise a `DeviceError` with the cure."""
    found = libcuda.start()
    toolkit.require_packages()
    return found


def _primitives() -> Table:
    from .primitives import PRIMITIVES

    return PRIMITIVES


def create(index: int) -> "CudaBackend":
    """Return a new backend for GPU `index`."""
    native.bind(libcuda.address_of)
    compiler.require_for_driver()
    return CudaBackend(index, _primitives)


def _drain(items: deque[int]) -> Iterator[int]:
    """Take out each of `items`, which other threads may be doing too."""
    with contextlib.suppress(IndexError):
        while True:
            yield items.popleft()


class CudaBackend(Architecture):
    """A GPU. Its context, which takes time and memory, is made when it first has work."""

    def __init__(self, index: int, primitives: Primitives) -> None:
        self.driver = libcuda.library()
        self.ordinal = libcuda.query("cuDeviceGet", c_int, index)
        name = ctypes.create_string_buffer(256)
        self.driver.cuDeviceGetName(name, len(name), self.ordinal)
        capacity = libcuda.query("cuDeviceTotalMem_v2", c_size_t, self.ordinal)
        model = name.value.decode()
        real = cards.Card(
            capability=(self._attribute(_MAJOR), self._attribute(_MINOR)),
            units=self._attribute(_MULTIPROCESSORS),
            shared_bytes=self._attribute(_SHARED_OPT_IN),
            l2_bytes=self._attribute(_L2_BYTES),
            double_ratio=self._attribute(_DOUBLE_RATIO),
        )
        if real.capability < OLDEST:
            raise DeviceError(
                f"cuda:{index}, {model}, has compute capability {libcuda.dotted(real.capability)} "
                f"and gpkit_xp needs {libcuda.dotted(OLDEST)}; use the opencl device for this GPU"
            )
        card = cards.planned_as(real)
        super().__init__(real.capability, index, model, capacity, primitives, card)
        self._unused_modules: deque[int] = deque()  # no kernel of theirs can be launched any more
        self._cache_droppers: list[Callable[[], object]] = []
        self._foreign: deque[tuple[CudaEvent, object]] = deque()  # an event, and what waits for it
        self._paced = threading.local()  # each thread's `mark`, from its last call of `pace`
        self._courier: Courier | None = None
        self._without_courier = 0  # downloads that it could have made

    # The driver.

    @cached_property
    def context(self) -> int:
        """The primary context, which PyTorch, CuPy and JAX use too."""
        self.check()
        context = c_void_p()
        status = self.driver.cuDevicePrimaryCtxRetain(context, self.ordinal)
        self.check_status(status, "creating the context")
        if self.index == 0:
            native.set_first_context(context.value or 0)
        _working.append(self)
        if len(_working) > 1:
            for backend in _working:
                backend.next_pace = 0
        return context.value or 0

    def current(self) -> native.Current:
        """Return a context manager inside which driver and library calls reach this GPU."""
        self.check()
        return native.Current(self.context)

    def _attribute(self, attribute: int) -> int:
        """Return the value of a `CUdevice_attribute`."""
        return libcuda.query("cuDeviceGetAttribute", c_int, attribute, self.ordinal)

    def check_status(self, status: int, what: str) -> None:
        """Raise the exception for a driver `status` that is not success."""
        if not status:
            return
        message = f"{what} failed on {self.device}: {libcuda.describe(status)}"
        if status == libcuda.OUT_OF_MEMORY:
            raise MemoryError(f"{message}; arrays hold {self.pool.in_use} bytes")
        if status in libcuda.FATAL:
            self.failure = message = (
                f"{message}. A kernel faulted, perhaps an earlier one or another library's, and "
                "CUDA cannot recover from that: restart the process"
            )
        raise DeviceError(message)

    def call(self, name: str, *args: object) -> None:
        """Call the driver's function `name` in this context, and raise if it fails."""
        with self.current():
            self.check_status(getattr(self.driver, name)(*args), name)

    def create(self, name: str, *args: object) -> int:
        """Call a function whose first argument receives a handle or an address, and return it."""
        result = c_void_p()
        self.call(name, result, *args)
        return result.value or 0

    def own(self, create: str, destroy: str, flags: int) -> native.Owned:
        """Make a stream or an event with these two functions. It lasts as long as the result."""
        return native.Owned(self.context, self.create(create, flags), libcuda.address_of(destroy))

    def is_done(self, name: str, handle: int) -> bool:
        """Return the answer of `cuStreamQuery` or `cuEventQuery`."""
        with self.current():
            status = getattr(self.driver, name)(handle)
        if status != libcuda.NOT_READY:
            self.check_status(status, name)
        return not status

    def destroy(self, name: str, handle: int) -> None:
        """Free a driver object. It never raises, and does nothing where the context is gone."""
        if self.failure is None and not sys.is_finalizing():
            with native.Current(self.context):
                getattr(self.driver, name)(c_void_p(handle))

    def load_library(self, name: str) -> None:
        """Load "cublasLt", "cusolver" or "cufft", or raise a `DeviceError`."""
        toolkit.load(name)
        try:
            import nvmath.bindings  # noqa: F401
        except ImportError as error:
            raise DeviceError(f"{name} needs the package nvmath; {toolkit.cure()}") from error

    # Memory.

    def allocate(self, nbytes: int) -> tuple[int, object]:
        if self._foreign:
            self._collect_foreign()
        return self.create("cuMemAlloc_v2", nbytes), None

    def release(self, address: int, handle: Any) -> None:
        self.destroy("cuMemFree_v2", address)  # it waits for the device

    def release_foreign(self, owner: object, queue: Queue) -> None:
        if self.failure is not None or sys.is_finalizing():
            return
        try:
            if not self.is_idle(queue):
                self._foreign.append((self.mark(queue), owner))
            self._collect_foreign()
        except DeviceError:
            pass  # the device is lost, and reads nothing any more

    def _collect_foreign(self) -> None:
        # Taking an entry out before looking at it keeps threads and nested calls apart.
        while True:
            try:
                event, owner = self._foreign.popleft()
            except IndexError:
                return
            if not event.is_done():
                self._foreign.appendleft((event, owner))
                return

    def on_drop_caches(self, callback: Callable[[], object]) -> None:
        """Have `callback` called when memory is short, to free plans and the like."""
        self._cache_droppers.append(callback)

    def drop_caches(self) -> None:
        if self._foreign:
            self.wait()
        for callback in tuple(self._cache_droppers):
            with self.current():
                callback()

    @cached_property
    def _copier(self) -> Copier:
        return Copier(self.context, len(os.sched_getaffinity(0)), self.tuning.transfer)

    def upload(self, target: View, source: NDArray[Any]) -> None:
        if status := self._copier.upload(target.address, source, self.queue.handle):
            self.check_status(status, "a copy to the GPU")

    def download(self, target: NDArray[Any], source: View) -> None:
        status = None
        if target.nbytes <= self.tuning.transfer.most_by_courier:
            courier = self._courier or self._look_for_courier()
            status = courier and courier.download(target, source)
        if status is None:
            status = self._copier.download(target, source.address, self.queue.handle)
        if status:
            self.check_status(status, "a copy from the GPU")
        if self._foreign:
            self._collect_foreign()

    def _look_for_courier(self) -> Courier | None:
        """See whether the base set has its kernel yet, ever less often."""
        tuning = self.tuning.transfer
        self._without_courier += 1
        rounds, rest = divmod(self._without_courier, tuning.courier_after)
        if not rest and rounds.bit_count() == 1 and (found := self._recall(COURIER)):
            words = self.create("cuMemHostAlloc", 2 * tuning.most_by_courier, 0)
            self._courier = Courier(self.entry(found, "deliver"), self.context, words)
        return self._courier

    def from_peer(self, source: View) -> View | None:
        owner = source.backend
        if not (isinstance(owner, CudaBackend) and peers.connect(self, owner)):
            return None
        target = self.empty(source.shape, source.dtype)
        if source.size:
            peers.copy(self, target, owner, owner.contiguous(source))
        return target

    # Order.

    def pace(self) -> None:
        """Wait for the work before the previous call. This is done only beside a second GPU.

        A launch holds the GIL. If it waited for room in the driver's queue, it would stall the
        threads that feed other GPUs.
        """
        self.next_pace = self.launches + _LAUNCHES_PER_PACE
        earlier, self._paced.mark = getattr(self._paced, "mark", None), self.mark(self.queue)
        if earlier is not None:
            earlier.wait()

    def wait(self) -> None:
        if "context" in vars(self):
            unused = list(_drain(self._unused_modules)) if self._unused_modules else ()
            self.call("cuCtxSynchronize")
            for module in unused:
                self.destroy("cuModuleUnload", module)
            self._collect_foreign()
            self.pool.reclaim()

    def order(self, earlier: Queue, later: Queue) -> None:
        # A borrowed stream that was left may be gone, and another may have its address.
        if earlier.handle != later.handle or parting_event(earlier):
            self.mark(earlier).hold(later)

    def follow_device(self, queue: Queue) -> None:
        if libcuda.version() < _CONTEXT_EVENTS_FROM:
            self.call("cuCtxSynchronize")
            return
        event = CudaEvent(self)
        self.call("cuCtxRecordEvent", c_void_p(self.context), c_void_p(event.handle))
        event.hold(queue)

    def mark(self, queue: Queue) -> CudaEvent:
        """Return an event that follows the work that `queue` has from us now."""
        return parting_event(queue) or CudaEvent(self).record(queue.handle)

    def is_idle(self, queue: Queue) -> bool:
        """Whether the work that `queue` has from us is done."""
        event = parting_event(queue)
        return event.is_done() if event else self.is_done("cuStreamQuery", queue.handle)

    # Kernels.

    def load(self, binary: bytes, source: str = "", options: tuple[str, ...] = ()) -> Module:
        # Unloading waits for the device, so it is left to `wait`, which some programs never call.
        if len(self._unused_modules) >= _MOST_UNUSED:
            self.wait()
        handle = self._with_room("cuModuleLoadData", binary)
        return Module(handle, self._unused_modules, self.can_start_early(source))

    def entry(self, program: Module, name: str) -> CudaKernel:
        function = self._with_room("cuModuleGetFunction", program.handle, name.encode())
        return CudaKernel(self, name, function, self.context, program)

    def _with_room(self, name: str, *args: object) -> int:
        # Code lives in device memory too, which the pool may have filled.
        try:
            return self.create(name, *args)
        except MemoryError:
            self.pool.trim()
            return self.create(name, *args)

    def allow_shared(self, kernel: Kernel, nbytes: int) -> None:
        """Let `kernel` be launched with up to `nbytes` of dynamic shared memory."""
        assert isinstance(kernel, CudaKernel)
        self.call("cuFuncSetAttribute", kernel.function, _DYNAMIC_SHARED, nbytes)

    def launch_failed(self, status: int, kernel: str) -> None:
        self.check_status(status, f"launching {kernel}")
