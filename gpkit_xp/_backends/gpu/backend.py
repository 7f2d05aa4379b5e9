"""What the GPU backends share: kernels, built once from `csrc/` and kept in memory and on disk."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..._compiler import cache, sources, worker
from ..._runtime.backend import Backend, Primitives
from ..._runtime.expression import Request
from ..._runtime.job import Plan
from ..._runtime.launch import Kernel
from ..._spec.errors import DeviceError


class KernelBackend(Backend):
    """A device that runs our kernels. A subclass supplies the compiler and the loader."""

    group_size: int  # GK_THREADS
    compute_units: int
    local_memory: int  # bytes of group memory that a kernel may declare

    def __init__(self, index: int, name: str, capacity: int, primitives: Primitives) -> None:
        super().__init__(index, name, capacity, primitives, caching=True)
        self.fuses = True
        self.macros: dict[str, object] = {}  # defined in every kernel, beside GK_THREADS
        self._kernels: dict[tuple[object, ...], Kernel] = {}
        self._programs: dict[tuple[str, tuple[str, ...]], Any] = {}
        self._building: dict[tuple[str, tuple[str, ...]], threading.Lock] = {}
        # Kernels that are not on disk, and whether their build has been queued.
        self._missing: dict[tuple[object, ...], bool] = {}
        self._failures: list[Exception] = []  # of background builds, not yet reported

    # What a device provides.

    def toolchain(self) -> str:
        """Name the compiler, its fixed flags and the architecture, for the cache's key."""
        raise NotImplementedError

    def build(self, source: str, options: tuple[str, ...]) -> tuple[Any, bytes | None]:
        """Compile and load `source`. Return the program, and its binary if worth caching."""
        raise NotImplementedError

    def load(self, binary: bytes, options: tuple[str, ...]) -> Any:
        """Return the program for a `binary` from `build`."""
        raise NotImplementedError

    def entry(self, program: Any, name: str) -> Kernel:
        """Return the kernel called `name` in `program`."""
        raise NotImplementedError

    # What it gets.

    def plan(self, request: Request, wait: bool) -> Plan | None:
        from ..._compiler import maps, reductions

        return (maps.plan if request.fold is None else reductions.plan)(self, request, wait)

    def kernel(
        self,
        path: str,
        name: str,
        preamble: str = "",
        options: Sequence[str] = (),
        **defines: object,
    ) -> Kernel:
        """Return the kernel `name` of `csrc/<path>`, built with `defines` as macros."""
        key = (path, name, preamble, tuple(options), *defines.items())
        kernel = self._kernels.get(key)
        if kernel is None:
            program = self.program(self._source(path, preamble, defines), options)
            kernel = self._kernels.setdefault(key, self.entry(program, name))
            self._missing.pop(key, None)
        return kernel

    def kernel_if_ready(
        self,
        path: str,
        name: str,
        preamble: str = "",
        options: Sequence[str] = (),
        start: bool = True,
        **defines: object,
    ) -> Kernel | None:
        """Return what `kernel` would if that takes no compiler, else None.

        With `start`, a missing kernel is built in the background, once. If that fails there is one
        warning and the kernel is never ready.
        """
        key = (path, name, preamble, tuple(options), *defines.items())
        kernel = self._kernels.get(key)
        if kernel is not None:
            return kernel
        get = partial(self.kernel, path, name, preamble, options, **defines)
        if key not in self._missing:
            if self._recall(self._source(path, preamble, defines), tuple(options)) is not None:
                return get()
            self._missing.setdefault(key, False)
        if start and self._missing.get(key) is False:
            self._missing[key] = True
            worker.submit(partial(self._build_quietly, get))
        self._report_failures()
        return None

    def finish_builds(self) -> None:
        """Wait for the kernels that are being built in the background."""
        worker.finish()
        self._report_failures()

    def program(self, source: str, options: Sequence[str] = ()) -> Any:
        """Return the program for a whole translation unit: from memory, disk or the compiler."""
        self.check()
        options = tuple(options)
        with self._building.setdefault((source, options), threading.Lock()):
            program = self._recall(source, options)
            if program is None:
                program, binary = self.build(source, options)
                self.compiles += 1
                self._programs[source, options] = program
                if binary is not None:
                    cache.store(cache.key(self.toolchain(), source, *options), binary)
        return program

    def _source(self, path: str, preamble: str, defines: Mapping[str, object]) -> str:
        macros = {"GK_THREADS": self.group_size, **self.macros, **defines}
        return sources.assemble(path, macros, preamble)

    def _recall(self, source: str, options: tuple[str, ...]) -> Any:
        self.check()
        program = self._programs.get((source, options))
        if program is not None:
            return program
        binary = cache.load(cache.key(self.toolchain(), source, *options))
        if binary is None:
            return None
        try:
            return self._programs.setdefault((source, options), self.load(binary, options))
        except DeviceError:  # the driver no longer takes this binary
            self.check()
            return None

    def _build_quietly(self, get: "partial[Kernel]") -> None:
        try:
            get()
        except Exception as error:
            self._failures.append(error.with_traceback(None))

    def _report_failures(self) -> None:
        if self._failures:
            failures, self._failures = self._failures, []
            for error in failures:
                message = f"a fused kernel did not build, so its ops run one by one: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
