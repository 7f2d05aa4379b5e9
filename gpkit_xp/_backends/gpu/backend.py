"""What the GPU backends share: kernels, built once from `csrc/` and kept in memory and on disk."""

import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from ..._compiler import cache, sources, tape
from ..._compiler.sources import Source
from ..._compiler.target import Target
from ..._runtime.backend import Backend, Primitives
from ..._runtime.launch import Kernel
from ..._runtime.lru import LruCache
from ..._runtime.steps import Plan
from ..._runtime.view import View, scalar_of
from ..._spec.errors import DeviceError
from .copies import Copy

if TYPE_CHECKING:  # a process that builds nothing does not import these
    from ..._compiler.builds import Build, BuildQueue
    from ..._compiler.worker import Order

# Kernels, programs and builds that are remembered. Beyond them, code lives while a plan holds it.
REMEMBERED = 256


@functools.cache
def _interpreter_source(level: int, arrays: int, words: int, has_float64: bool) -> str:
    """Generating it takes longer than loading its kernel, so it is kept on disk too."""
    key = cache.key(sources.generator_version(), f"tape {level} {arrays} {words} {has_float64}")
    text = cache.load(key)
    if text is None:
        from ..._compiler import interpreter

        text = interpreter.source(level, arrays, words, has_float64).encode()
        cache.store(key, text)
    return text.decode()


class KernelBackend(Backend):
    """A device that runs our kernels. A subclass supplies the compiler and the loader."""

    group_size: int  # GK_THREADS
    compute_units: int
    local_memory: int  # bytes of group memory that a kernel may declare
    parameter_bytes: int  # that a kernel may take
    array_bytes: int  # of those, for each array
    builds_in_workers = False  # whether it has a `worker_order` for each source

    def __init__(self, index: int, name: str, capacity: int, primitives: Primitives) -> None:
        super().__init__(index, name, capacity, primitives, caching=True)
        self.fuses = True
        self.macros: dict[str, object] = {}  # defined in every kernel, beside GK_THREADS
        self._kernels: LruCache[Kernel] = LruCache(REMEMBERED)  # by source and name
        self._programs: LruCache[Any] = LruCache(REMEMBERED)  # by source
        self._builds: LruCache[Build | None] = LruCache(REMEMBERED)  # by source, until it is loaded
        self._build_queue: BuildQueue | None = None
        self._failures: list[Exception] = []  # of background builds, not yet reported

    # What a device provides.

    def toolchain(self) -> str:
        """Name the compiler, its fixed flags and the architecture, for the cache's key."""
        raise NotImplementedError

    def build(self, source: str, options: tuple[str, ...]) -> tuple[Any, bytes | None]:
        """Compile `source` here. Return the program or else None, and a binary if worth caching."""
        raise NotImplementedError

    def worker_order(self, source: str, options: tuple[str, ...], key: str) -> "Order | None":
        """Return what has a worker process do what `build` does, and cache the binary as `key`."""
        return None

    def base_set(self) -> Iterable[Source]:
        """Return the sources that serve every standard call, those that are needed most first."""
        raise NotImplementedError

    def load(self, binary: bytes, source: str, options: tuple[str, ...]) -> Any:
        """Return the program for a `binary` that `build` made of `source`."""
        raise NotImplementedError

    def entry(self, program: Any, name: str) -> Kernel:
        """Return the kernel called `name` in `program`."""
        raise NotImplementedError

    # What it gets.

    @property
    def target(self) -> Target:
        """What the compiler needs to know of the device."""
        limits = self.local_memory, self.parameter_bytes, self.array_bytes
        return Target(
            self.group_size, self.compute_units, *limits, self.kind == "cuda", self.tuning
        )

    def new_interpreter(self) -> tape.Interpreter:
        return tape.Interpreter(self.target)

    def interpreter_source(self, level: int) -> str:
        """Return the source of the interpreting kernel of `level`."""
        return _interpreter_source(level, *tape.room_on(self.target), self.has_float64)

    def load_interpreter(self, level: int, wait: bool) -> bool:
        kernel = self.generated_kernel(self.interpreter_source(level), "gk_tape", wait)
        if kernel is not None:
            tape.install(self, level, kernel)
        return kernel is not None

    def prepare(self, plan: Plan, key: bytes, wait: bool) -> None:
        from . import fusion

        fusion.prepare(self, plan, key, wait)

    def copy(self, target: View, source: View) -> None:
        if target.size:
            self.plan_for(Copy, target, source).run(target, source, "a copy")

    def fill(self, target: View, value: complex) -> None:
        if target.size:
            scalar = scalar_of(value, target.dtype)
            self.plan_for(Copy, target, scalar.dtype).run(target, scalar, "a fill")

    def kernel(
        self,
        path: str,
        name: str,
        preamble: str = "",
        options: Sequence[str] = (),
        **defines: object,
    ) -> Kernel:
        """Return the kernel `name` of `csrc/<path>`, built with `defines` as macros."""
        return self.kernel_of(sources.variant(path, preamble, options, **defines), name)

    def kernel_of(self, source: Source, name: str) -> Kernel:
        """Return the kernel `name` of `source`, and wait for a compiler if need be."""
        return cast("Kernel", self.generated_kernel(source, name, True))

    def kernel_if_built(self, source: Source, name: str) -> Kernel | None:
        """Return a kernel that has a stand-in, or None until a worker has built it."""
        return self.generated_kernel(source, name, not self.builds_in_workers)

    def generated_kernel(self, source: Source, name: str, wait: bool) -> Kernel | None:
        """Return the kernel `name` of `source`.

        Without `wait`, return None if that takes a compiler, and build it in the background. Each
        such call makes the build more urgent, and the answer changes only after `builds_done` has.
        If the build fails there is a warning, and the kernel is never ready.
        """
        return (
            self._kernels.get((source, name)) or self.generated_kernels([(source, name)], wait)[0]
        )

    def generated_kernels(
        self, wanted: Sequence[tuple[Source, str]], wait: bool
    ) -> list[Kernel | None]:
        """Do what `generated_kernel` does for each source and name. They are built side by side."""
        kernels = [self._kernels.get(key) for key in wanted]
        missing = [key[0] for key, kernel in zip(wanted, kernels, strict=True) if kernel is None]
        programs = self._find_programs(missing, wait)
        for at, (source, name) in enumerate(wanted):
            if kernels[at] is None and source in programs:
                kernels[at] = self._kernels.keep((source, name), self.entry(programs[source], name))
        return kernels

    def program(self, source: Source) -> Any:
        """Return the program for `source`: from memory, disk or the compiler."""
        return self._find_programs([source], True)[source]

    def build_ahead(self, wanted: Iterable[Source]) -> None:
        """Queue those of `wanted` that are not in the cache. Any thread may call this."""
        for source in wanted:
            if self._builds.get(source) is None and not cache.has(self._unit_of(source)[2]):
                build = self._new_build(source, self._note_chain)
                self._builds.keep(source, build)
                self.build_queue.submit(build)

    def finish_builds(self) -> None:
        """Wait for the kernels that were asked for without `wait`."""
        if self._build_queue is not None:
            self._build_queue.finish()
            self._build_queue.finish()  # the kernels of the graphs that were being planned
        self._report_failures()

    def warm(self) -> Iterator[tuple[int, int]]:
        """Build the base set into the cache. Yield how much of it is there so far, and its size."""
        from ..._compiler.builds import BuildQueue

        base_set = list(self.base_set())
        builds = [build for source in base_set for build in self._build_if_missing(source)]
        done = len(base_set) - len(builds)
        yield done, len(base_set)
        queue = BuildQueue(iter(()), wants_workers=self.builds_in_workers)
        for build in queue.as_done(builds):
            if isinstance(build.outcome, Exception):
                raise build.outcome
            done += 1
            yield done, len(base_set)
        cache.store(self._base_set_key, b"complete")

    def _find_programs(self, wanted: Iterable[Source], wait: bool) -> dict[Source, Any]:
        """Return the programs that are ready. With `wait`, that is all of them."""
        self.check()
        programs, awaited = {}, {}
        for source in dict.fromkeys(wanted):
            build = self._builds.get(source)
            if build is None or (wait and isinstance(build.outcome, Exception)):
                program = self._programs.get(source) or self._recall(source)
                if program is not None:
                    programs[source] = program
                    continue
                build = self._new_build(source, self._note_awaited if wait else self._note_chain)
                self._builds.keep(source, build)
            if build.outcome is None and wait:
                awaited[source] = build
            elif build.outcome is None:
                self.build_queue.submit(build)
            elif not isinstance(build.outcome, Exception):
                programs[source] = self._adopt(source, build)
        if awaited:
            self.build_queue.wait(list(awaited.values()))
            programs |= {source: self._adopt(source, build) for source, build in awaited.items()}
        self._report_failures()
        return programs

    @property
    def build_queue(self) -> "BuildQueue":
        """The queue, which starts on the base set when the first build needs it."""
        if self._build_queue is None:
            from ..._compiler.builds import BuildQueue

            has_spare = self.builds_in_workers and not cache.has(self._base_set_key)
            spare = self._spare_builds(self.base_set()) if has_spare else iter(())
            self._build_queue = BuildQueue(spare, wants_workers=self.builds_in_workers)
        return self._build_queue

    def _unit_of(self, source: Source) -> tuple[str, tuple[str, ...], str]:
        """Return the text of `source`, its options, and its key in the cache."""
        text, options = sources.unit_of(source, {"GK_THREADS": self.group_size, **self.macros})
        return text, options, cache.key(self.toolchain(), text, *options)

    def _recall(self, source: Source) -> Any:
        text, options, key = self._unit_of(source)
        binary = cache.load(key)
        if binary is None:
            return None
        try:
            return self._programs.keep(source, self.load(binary, text, options))
        except DeviceError:  # the driver no longer takes this binary
            self.check()
            cache.discard(key)
            return None

    def _new_build(self, source: Source, on_done: Callable[["Build"], None]) -> "Build":
        from ..._compiler.builds import Build

        text, options, key = self._unit_of(source)
        compile_here = partial(self._compile_here, text, options, key)
        return Build(self.worker_order(text, options, key), compile_here, on_done)

    def _compile_here(self, text: str, options: tuple[str, ...], key: str) -> object:
        program, binary = self.build(text, options)
        if binary is not None:
            cache.store(key, binary)
        return binary if program is None else program

    def _adopt(self, source: Source, build: "Build") -> Any:
        """Return the program of a build that is done, or raise its error."""
        self._builds.keep(source, None)
        program = build.outcome
        if isinstance(program, Exception):
            raise program
        if isinstance(program, bytes):
            program = self.load(program, *self._unit_of(source)[:2])
        return self._programs.keep(source, program)

    @property
    def _base_set_key(self) -> str:
        """Names the base set of this installation, for a claim, and for a note that it is complete.

        The note spares later processes a look at each source. It ages in the cache as they do.
        """
        installed = f"{sources.ROOT} {int(sources.ROOT.stat().st_mtime)}"
        return cache.key("base set", self.toolchain(), installed)

    def _build_if_missing(self, source: Source) -> list["Build"]:
        is_cached = cache.has(self._unit_of(source)[2])
        return [] if is_cached else [self._new_build(source, self._note_done)]

    def _spare_builds(self, base_set: Iterable[Source]) -> Iterator[list["Build"] | None]:
        """Yield what the base set lacks. One process at a time works through it."""
        key, is_complete = self._base_set_key, True
        while (claim := cache.claim(key)) is None:
            yield None
        with claim:
            for source in base_set:
                missing = self._build_if_missing(source)
                is_complete &= not missing
                yield missing
        if is_complete:
            cache.store(key, b"complete")

    def _note_done(self, build: "Build") -> None:
        self.builds_done += 1

    def _note_awaited(self, build: "Build") -> None:
        self.compiles += 1
        self._note_done(build)

    def _note_chain(self, build: "Build") -> None:
        if isinstance(build.outcome, Exception):
            self._failures.append(build.outcome)
        self._note_awaited(build)

    def _report_failures(self) -> None:
        if self._failures:
            failures, self._failures = self._failures, []
            for error in failures:
                message = f"a kernel did not build, so a slower one does its work: {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
