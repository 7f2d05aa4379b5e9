"""The libraries under test, each behind the few calls that timing and checking need."""

import importlib
import math
import os
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._core import Array, for_read

from .case import Function
from .results import OURS

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gpkit-xp-benchmarks"


def parts(result: Any) -> tuple[Any, ...]:
    """Return the arrays and numbers that a case returned."""
    return tuple(result) if isinstance(result, tuple) else (result,)


def _relative(difference: float, largest: float) -> float:
    # A reference that has underflowed, or nearly, has no digits to agree with.
    return difference / largest if largest > 1e-30 else difference


class Library:
    """What a library must provide. The defaults suit NumPy."""

    module: ClassVar[str] = "numpy"
    kind = "cpu"

    def __init__(self) -> None:
        self.namespace: Any = importlib.import_module(self.module)

    @property
    def version(self) -> str:
        return str(sys.modules[self.module.partition(".")[0]].__version__)

    def to_host(self, x: Any) -> Any:
        """Return one of this library's arrays as a NumPy array."""
        return x

    def from_host(self, x: Any) -> Any:
        return x

    def export(self, x: Any) -> Any:
        """Return an object with the values of `x` that another library may keep."""
        return x

    def receive(self, x: Any, source: "Library") -> Any:
        """Return `source`'s array as this library's, through DLPack if both are on CUDA."""
        if self.kind == source.kind == "cuda":
            try:
                return self.namespace.from_dlpack(source.export(x))
            except (BufferError, TypeError, RuntimeError) as error:
                print(f"{self.module}: copying through the host, since {error!r}", file=sys.stderr)
        return self.from_host(source.to_host(x))

    def arguments(self, inputs: Sequence[Any], ours: "Ours") -> list[Any]:
        """Return the inputs of a case as this library's arrays."""
        return [self.receive(x, ours) if isinstance(x, Array) else x for x in inputs]

    def compile(self, function: Function, one_graph: bool) -> Function:
        return function

    def finisher(self, result: Any) -> Callable[[Any], object] | None:
        """Return what launches the work for a result like `result`, if the library is lazy."""
        return None

    def settle(self, call: Callable[[], object]) -> None:
        """Repeat `call`, which has run once, until nothing remains to be compiled."""

    def drain(self, result: Any) -> None:
        """Wait for all queued work, of which `result` is the last."""

    def launches(self) -> int | None:
        return None

    def peak(self, call: Callable[[], object]) -> int | None:
        """Return the most bytes that `call` holds at once, beyond those held before it."""
        return None

    def release(self) -> None:
        """Give cached device memory back to the driver."""

    def error(self, got: Any, want: Any) -> tuple[float, bool]:
        """Return the error, as `Case.tolerance` defines it, and whether `want` holds integers."""
        got, want = np.asarray(got), np.asarray(want)
        exact = want.dtype.kind in "biu"
        if got.shape != want.shape:
            return math.inf, exact
        if want.size == 0:
            return 0.0, exact
        if exact:
            return float(np.mean(got != want)), exact
        if want.dtype.itemsize < 4:
            got, want = got.astype(np.float32), want.astype(np.float32)
        return _relative(float(np.max(np.abs(got - want))), float(np.max(np.abs(want)))), exact


class Ours(Library):
    module = "gpkit_xp"

    def __init__(self, device: str | None = None) -> None:
        super().__init__()
        self.backend = get_backend(device)
        self.kind = self.backend.kind

    def to_host(self, x: Any) -> Any:
        return xp.extensions.to_numpy(x)

    def from_host(self, x: Any) -> Any:
        return xp.asarray(x, device=self.backend.device)

    def export(self, x: Any) -> Any:
        # Ops on exported memory do not fuse, so the peers get a copy, laid out as `x` is.
        strides = for_read(x).strides
        order = tuple(sorted(range(x.ndim), key=lambda axis: -strides[axis]))
        copy = xp.asarray(xp.permute_dims(x, order), copy=True)
        return xp.permute_dims(copy, tuple(map(order.index, range(x.ndim))))

    def arguments(self, inputs: Sequence[Any], ours: "Ours") -> list[Any]:
        device = self.backend.device
        moved = [x.to_device(device) if isinstance(x, Array) else x for x in inputs]
        xp.extensions.evaluate(*(x for x in moved if isinstance(x, Array)))
        return moved

    def finisher(self, result: Any) -> Callable[[Any], object] | None:
        def evaluate_all(results: Any) -> None:
            xp.extensions.evaluate(*(x for x in parts(results) if isinstance(x, Array)))

        return xp.extensions.evaluate if isinstance(result, Array) else evaluate_all

    def settle(self, call: Callable[[], object]) -> None:
        if self.kind == "cpu":
            return
        # A chain is built once it recurs, and longer chains may appear once it is built.
        for rounds in range(1, 12):
            compiles, deadline = self.backend.compiles, time.perf_counter() + 0.005
            call()
            while time.perf_counter() < deadline:  # a small call has to recur often
                call()
            self.backend.finish_builds()
            if rounds >= 5 and self.backend.compiles == compiles:
                break
        call()

    def drain(self, result: Any) -> None:
        self.backend.wait()

    def launches(self) -> int | None:
        return int(self.backend.launches)

    def peak(self, call: Callable[[], object]) -> int | None:
        pool = self.backend.pool
        pool.reclaim()
        pool.peak = before = pool.in_use
        call()
        return pool.peak - before

    def release(self) -> None:
        self.backend.pool.trim()


class CuPy(Library):
    module = "cupy"
    kind = "cuda"

    def to_host(self, x: Any) -> Any:
        return x.get()

    def from_host(self, x: Any) -> Any:
        return self.namespace.asarray(x)

    def drain(self, result: Any) -> None:
        self.namespace.cuda.runtime.deviceSynchronize()

    def release(self) -> None:
        self.namespace.get_default_memory_pool().free_all_blocks()


class Torch(Library):
    module = "torch"
    kind = "cuda"

    def __init__(self) -> None:
        super().__init__()
        self.namespace.set_float32_matmul_precision("highest")

    def to_host(self, x: Any) -> Any:
        narrow = x.is_floating_point() and x.element_size() < 4
        return (x.float() if narrow else x).cpu().numpy()

    def from_host(self, x: Any) -> Any:
        return self.namespace.as_tensor(x, device="cuda")

    def drain(self, result: Any) -> None:
        self.namespace.cuda.synchronize()

    def peak(self, call: Callable[[], object]) -> int | None:
        cuda = self.namespace.cuda
        cuda.reset_peak_memory_stats()
        before = cuda.memory_allocated()
        call()
        return int(cuda.max_memory_allocated() - before)

    def release(self) -> None:
        self.namespace.cuda.empty_cache()

    def device_seconds(self, queue_work: Callable[[], object]) -> float:
        """Return the device's time for any library's work on the default stream.

        The device is held up until all of it is queued, so that it never waits for the host.
        """
        cuda = self.namespace.cuda
        start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        for cycles in (2 * 10**7, 2 * 10**8):
            cuda._sleep(cycles)
            start.record()
            queue_work()
            end.record()
            started_early = start.query()
            end.synchronize()
            if not started_early:
                return float(start.elapsed_time(end)) / 1000
        raise RuntimeError("the calls wait for the device, so its time cannot be told apart")

    def error(self, got: Any, want: Any) -> tuple[float, bool]:
        if not (self.namespace.is_tensor(got) and self.namespace.is_tensor(want)):
            got, want = (self.from_host(x) for x in (got, want))
        exact = not (want.is_floating_point() or want.is_complex())
        if got.shape != want.shape:
            return math.inf, exact
        if want.numel() == 0:
            return 0.0, exact
        if exact:
            if got.dtype == self.namespace.uint64:  # PyTorch's own sums of bytes are signed
                got = got.view(self.namespace.int64)
            return int((got != want).count_nonzero()) / want.numel(), exact
        if want.element_size() < 4:
            got, want = got.float(), want.float()
        return _relative(float((got - want).abs().max()), float(want.abs().max())), exact


class DeepGemm(Torch):
    """DeepGEMM's kernels, which take PyTorch's tensors."""

    def __init__(self) -> None:
        self.gemm()
        super().__init__()

    @staticmethod
    @cache
    def gemm() -> Function:
        """Return its blockwise product, which had another name before release 2."""
        module = importlib.import_module("deep_gemm")
        gemm: Function = getattr(module, "fp8_gemm_nt", None) or module.gemm_fp8_fp8_bf16_nt
        return gemm


class TorchCompile(Torch):
    def __init__(self) -> None:
        # A pool of compiler processes would still be starting while the first cases are timed.
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        super().__init__()
        # One function serves many shapes; past this limit it would run eagerly.
        importlib.import_module("torch._dynamo").config.recompile_limit = 256

    def compile(self, function: Function, one_graph: bool) -> Function:
        compiled: Function = self.namespace.compile(function, dynamic=False, fullgraph=one_graph)
        return compiled


class Jax(Library):
    module = "jax.numpy"
    kind = "cuda"

    def __init__(self) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        super().__init__()
        self.jax = importlib.import_module("jax")
        if self.jax.default_backend() != "gpu":
            raise RuntimeError("JAX has no GPU")
        self.jax.config.update("jax_default_matmul_precision", "highest")
        self.jax.config.update("jax_compilation_cache_dir", str(CACHE / "jax"))
        self.jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        self.jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)
        warnings.filterwarnings("ignore", "Explicitly requested dtype")  # see `arguments`

    def to_host(self, x: Any) -> Any:
        return np.asarray(x)

    def from_host(self, x: Any) -> Any:
        return self.namespace.asarray(x)

    def arguments(self, inputs: Sequence[Any], ours: Ours) -> list[Any]:
        # Without 64-bit inputs JAX keeps its default, 32-bit indices, which are faster.
        wide = any(isinstance(x, Array) and x.dtype in (xp.int64, xp.float64) for x in inputs)
        self.jax.config.update("jax_enable_x64", wide)
        return super().arguments(inputs, ours)

    def drain(self, result: Any) -> None:
        self.jax.block_until_ready(result)


class JaxJit(Jax):
    def __init__(self) -> None:
        super().__init__()
        # The standard gives every array a device, which JAX's tracers lack.
        self.jax.core.Tracer.device = None

    def compile(self, function: Function, one_graph: bool) -> Function:
        compiled: Function = self.jax.jit(function, static_argnums=0)
        return compiled


class PyOpenCL(Library):
    """`pyopencl.array`, on the OpenCL device with the same name as ours."""

    module = "pyopencl.array"
    kind = "opencl"

    def __init__(self, ours: Ours) -> None:
        super().__init__()
        cl = importlib.import_module("pyopencl")
        tools = importlib.import_module("pyopencl.tools")
        devices = (device for platform in cl.get_platforms() for device in platform.get_devices())
        device = next(device for device in devices if device.name.strip() in ours.backend.name)
        self.queue = cl.CommandQueue(cl.Context([device]))
        self.pool = tools.MemoryPool(tools.ImmediateAllocator(self.queue))

    def to_host(self, x: Any) -> Any:
        return x.get()

    def from_host(self, x: Any) -> Any:
        return self.namespace.to_device(self.queue, x, allocator=self.pool)

    def drain(self, result: Any) -> None:
        self.queue.finish()

    def release(self) -> None:
        self.pool.free_held()


PEERS: dict[str, Callable[..., Library]] = {
    "numpy": Library,
    "torch": Torch,
    "deepgemm": DeepGemm,
    "cupy": CuPy,
    "jax": Jax,
    "pyopencl": PyOpenCL,
    "jax.jit": JaxJit,
    "torch.compile": TorchCompile,
    f"{OURS}.cuda": partial(Ours, "cuda"),
}


@cache
def load_ours(device: str | None) -> Ours:
    return Ours(device)


@cache
def load_peer(name: str, ours: Ours) -> Library | None:
    """Return the peer called `name`, or None, saying why, if it cannot run here."""
    try:
        return PyOpenCL(ours) if name == "pyopencl" else PEERS[name]()
    except Exception as error:
        print(f"{name} is left out: {error}", file=sys.stderr)
        return None
