"""One OpenCL device: a context, one in-order queue, buffers, and our kernels built for it."""

import atexit
import contextlib
import ctypes
import os
import threading
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

from numpy.typing import NDArray

from ..._compiler.sources import Source
from ..._runtime import tuning
from ..._runtime.backend import Primitives, Table
from ..._runtime.launch import Kernel
from ..._runtime.view import View
from ..._spec.errors import CompileError, DeviceError
from ..._spec.shapes import floor_pow2
from ..gpu.backend import KernelBackend
from . import native

try:
    import pyopencl as cl
except ImportError as error:
    raise DeviceError(
        f"opencl is not available: {error}; install the extra: pip install 'gpkit-xp[opencl]'"
    ) from error

_NO_MEMORY = (
    cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE,
    cl.status_code.OUT_OF_HOST_MEMORY,
    cl.status_code.INVALID_BUFFER_SIZE,
)
_LAUNCHES_PER_PACE = 256
_TRIES = 16  # of a build whose files vanish, which is how LLVM answers Ctrl-C


@cache
def _devices() -> list[Any]:
    found = []
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        platforms = []
    for platform in platforms:
        try:
            found += [d for d in platform.get_devices() if d.available and d.compiler_available]
        except cl.Error:  # a driver without its hardware
            continue
    return sorted(found, key=lambda device: not device.type & cl.device_type.GPU)


def count() -> int:
    """Return the number of devices, or raise a `DeviceError` with the cure. GPUs come first."""
    if not _devices():
        raise DeviceError(
            "opencl is not available: no OpenCL device was found; install your GPU's OpenCL "
            "driver (it adds a file to /etc/OpenCL/vendors), or PoCL to run on the CPU"
        )
    return len(_devices())


def _primitives() -> Table:
    from .primitives import PRIMITIVES

    return PRIMITIVES


def create(index: int) -> "OpenCLBackend":
    """Return a new backend for device `index`."""
    loader = ctypes.CDLL(cl._cl.__file__)  # a module's symbols include those that it links to
    native.bind(lambda name: ctypes.cast(loader[name], ctypes.c_void_p).value or 0)
    try:
        return OpenCLBackend(index, _devices()[index], _primitives)
    except cl.Error as error:
        raise DeviceError(f"opencl:{index} did not start: {error}") from error


class OpenCLBackend(KernelBackend):
    """An OpenCL 1.2 device. Every `Queue` is the same native queue, so all work is in order."""

    kind = "opencl"
    array_bytes = 16  # a buffer and an offset

    def __init__(self, index: int, hardware: Any, primitives: Primitives) -> None:
        super().__init__(index, hardware.name.strip(), hardware.global_mem_size, primitives)
        self.hardware = hardware
        self.largest_buffer = hardware.max_mem_alloc_size
        self.compute_units = hardware.max_compute_units
        self.local_memory = hardware.local_mem_size
        self.parameter_bytes = min(hardware.max_parameter_size, 4096)
        self.next_pace = _LAUNCHES_PER_PACE
        is_cpu = bool(hardware.type & cl.device_type.CPU)
        self.tuning = tuning.OPENCL_CPU if is_cpu else tuning.OPENCL_GPU
        widest = min(hardware.max_work_group_size, hardware.max_work_item_sizes[0])
        self.group_size = min(self.tuning.group_size, floor_pow2(widest))
        if is_cpu:
            self.macros["GK_ROLLED"] = 1
        self._flags = ["-cl-std=CL1.2", "-w"]
        self._flaws = []
        if hardware.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT:
            self._flags.append("-cl-fp32-correctly-rounded-divide-sqrt")
        else:
            self._flaws.append("does not round float32 division and sqrt correctly")
        if not hardware.single_fp_config & cl.device_fp_config.DENORM:
            self._flaws.append("flushes float32 subnormals to zero")
        self.has_float64 = "cl_khr_fp64" in hardware.extensions.split()
        if not self.has_float64:
            self.macros["GK_MASK_F64"] = 1
            self._flags.append("-cl-single-precision-constant")
        self._commands: Any = None
        self._starting = threading.Lock()
        self._marker: Any = None
        self._buffers: dict[int, object] = {}  # by identity

    @property
    def commands(self) -> Any:
        """The queue. Its context, which takes time and memory, is made when it first has work."""
        if self._commands is None:
            with self._starting, self._translated("creating the context"):
                if self._commands is not None:
                    return self._commands
                self._commands = cl.CommandQueue(cl.Context([self.hardware]))
            atexit.register(self._close)
            os.register_at_fork(after_in_child=self._keep_for_good)
            if flaws := " and ".join(self._flaws):
                warnings.warn(f"{self.device}, {self.name}, {flaws}", RuntimeWarning, stacklevel=2)
        return self._commands

    def _close(self) -> None:
        if self.failure is None:
            self.wait()  # PoCL compiles on threads of its own, which must not outlive its libraries

    def _keep_for_good(self) -> None:
        # In a forked child the driver's threads are gone, and releasing any object may crash.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self))

    @contextlib.contextmanager
    def _translated(self, what: str) -> Iterator[None]:
        try:
            yield
        except cl.Error as error:
            raise self._exception(error.code, what) from None

    def _exception(self, status: int, what: str) -> Exception:
        name = cl.status_code.to_string(status, "OpenCL error %d")
        kind = MemoryError if status in _NO_MEMORY else DeviceError
        return kind(f"{what} failed on {self.device}: {name}")

    def _check_status(self, status: int, what: str) -> None:
        if status:
            raise self._exception(status, what)

    def launch_failed(self, status: int, kernel: str) -> None:
        raise self._exception(status, f"launching {kernel}")

    def allocate(self, nbytes: int) -> tuple[int, object]:
        commands = self.commands
        with self._translated(f"allocating {nbytes} bytes"):
            buffer = cl.Buffer(commands.context, cl.mem_flags.READ_WRITE, nbytes)
            # A driver may find the memory only on first use, which is too late to make room.
            try:
                cl.enqueue_fill_buffer(commands, buffer, b"\0", 0, 1)
            except cl.Error as error:
                if error.code == cl.status_code.OUT_OF_RESOURCES:
                    raise MemoryError(str(error)) from None
                raise
        self._buffers[id(buffer)] = buffer
        return 0, buffer

    def release(self, address: int, handle: Any) -> None:
        if self.failure is None:
            del self._buffers[id(handle)]

    def drop_caches(self) -> None:
        self.wait()  # a dropped buffer is freed only when the work on it is done

    def upload(self, target: View, source: NDArray[Any]) -> None:
        self._check_status(native.copy(self.commands.int_ptr, target, source, True), "a copy")

    def download(self, target: NDArray[Any], source: View) -> None:
        self._check_status(native.copy(self.commands.int_ptr, source, target, False), "a copy")

    def wait(self) -> None:
        self.check()
        if self._commands is not None:
            self._check_status(native.finish(self._commands.int_ptr), "waiting")

    def pace(self) -> None:
        """Wait for the work before the previous call: a driver may queue launches without limit."""
        self.next_pace = self.launches + _LAUNCHES_PER_PACE
        with self._translated("waiting"):
            earlier, self._marker = self._marker, cl.enqueue_marker(self.commands)
        if earlier is not None:
            self._check_status(native.wait_for(earlier.int_ptr), "waiting")

    def toolchain(self) -> str:
        hardware = self.hardware
        return " ".join(
            (hardware.platform.version, self.name, hardware.driver_version, *self._flags)
        )

    def base_set(self) -> Iterator[Source]:
        from ..gpu.base_set import PARTS, WITHOUT_LIBRARIES, sources_of

        return sources_of(self, [*PARTS, *WITHOUT_LIBRARIES])

    def build(self, source: str, options: tuple[str, ...]) -> tuple[Any, bytes | None]:
        for tries_left in reversed(range(_TRIES)):
            try:
                program = self._finish(options, source)
                break
            except CompileError as error:
                if not tries_left or "No such file" not in str(error):
                    raise
        # PoCL has a cache of its own, and would compile every kernel again to give a binary.
        if "PoCL" in self.hardware.platform.version:
            return program, None
        return program, program.get_info(cl.program_info.BINARIES)[0]

    def load(self, binary: bytes, source: str, options: tuple[str, ...]) -> Any:
        return self._finish(options, [self.hardware], [binary])

    def _finish(self, options: tuple[str, ...], *code: object) -> Any:
        context = self.commands.context
        with self._translated("building a kernel"):
            # cl.Program would add a second cache, and a warning for each remark of the compiler.
            program = cl._cl._Program(context, *code)
            try:
                program._build(options=" ".join((*self._flags, *options)).encode())
            except cl.Error as error:
                if error.code in _NO_MEMORY:
                    raise
                log = program.get_build_info(self.hardware, cl.program_build_info.LOG)
                raise CompileError(
                    f"{self.device} did not build a kernel, {error}:\n{log}"
                ) from None
        return program

    def entry(self, program: Any, name: str) -> Kernel:
        with self._translated(f"loading the kernel {name}"):
            return native.OpenCLKernel(self, name, cl.Kernel(program, name))
