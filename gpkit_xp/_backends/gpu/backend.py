"""What the GPU backends share: kernels, built once from `csrc/` and kept in memory and on disk."""

import threading
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

from ..._compiler import cache, sources, worker
from ..._runtime.backend import Backend, Primitives
from ..._runtime.launch import Kernel
from ..._runtime.steps import Plan, Step
from ..._runtime.view import View, scalar_of
from ..._spec.dtypes import DType
from ..._spec.errors import DeviceError


def _plan_copy(target: View, source: View | DType) -> Step:
    from . import fusion  # the compiler waits until there is something to compile

    return fusion.plan_copy(target, source)


class KernelBackend(Backend):
    """A device that runs our kernels. A subclass supplies the compiler and the loader."""

    group_size: int  # GK_THREADS
    compute_units: int
    local_memory: int  # bytes of group memory that a kernel may declare
    parameter_bytes: int  # that a kernel may take
    array_bytes: int  # of those, for each array

    def __init__(self, index: int, name: str, capacity: int, primitives: Primitives) -> None:
        super().__init__(index, name, capacity, primitives, caching=True)
        self.fuses = True
        self.macros: dict[str, object] = {}  # defined in every kernel, beside GK_THREADS
        self._kernels: dict[tuple[object, ...], Kernel] = {}
        self._programs: dict[tuple[str, tuple[str, ...]], Any] = {}
        self._building: dict[tuple[str, tuple[str, ...]], threading.Lock] = {}
        self._missing: set[tuple[str, str]] = set()  # the kernels whose build has been queued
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

    def prepare(self, plan: Plan, key: bytes, wait: bool) -> None:
        from . import fusion

        fusion.prepare(self, plan, key, wait)

    def copy(self, target: View, source: View) -> None:
        if target.size:
            self.plan_for(_plan_copy, target, source).run(target, source, "a copy")

    def fill(self, target: View, value: complex) -> None:
        if target.size:
            scalar = scalar_of(value, target.dtype)
            self.plan_for(_plan_copy, target, scalar.dtype).run(target, scalar, "a fill")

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
            program = self.program(
                sources.assemble(path, self._common_macros | defines, preamble), options
            )
            kernel = self._kernels.setdefault(key, self.entry(program, name))
        return kernel

    def generated_kernel(self, source: str, name: str, wait: bool) -> Kernel | None:
        """Return the kernel `name` of a generated source.

        Without `wait`, return None if that takes a compiler, and build it in the background, once.
        If that fails there is one warning and the kernel is never ready.
        """
        key = (source, name)
        kernel = self._kernels.get(key)
        if kernel is not None:
            return kernel
        if wait or key not in self._missing:
            text = sources.macros(self._common_macros) + source
            program = self.program(text) if wait else self._recall(text, ())
            if program is not None:
                self._missing.discard(key)
                return self._kernels.setdefault(key, self.entry(program, name))
            self._missing.add(key)
            worker.submit(partial(self._build_quietly, source, name))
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

    @property
    def _common_macros(self) -> dict[str, object]:
        return {"GK_THREADS": self.group_size, **self.macros}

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

    def _build_quietly(self, source: str, name: str) -> None:
        try:
            self.generated_kernel(source, name, True)
        except Exception as error:
            self._failures.append(error.with_traceback(None))

    def _report_failures(self) -> None:
        if self._failures:
            failures, self._failures = self._failures, []
            for error in failures:
                message = f"a fused kernel did not build, so its ops run one by one: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
