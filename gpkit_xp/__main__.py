"""Print the versions, the devices and the kernel cache, and check each device against NumPy.

With --warm, build the kernels of the standard's calls ahead of time instead.
"""

import argparse
import contextlib
import os
import platform
import re
import signal
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from importlib import metadata
from typing import Any

import numpy as np

import gpkit_xp as xp

from ._backends import KINDS, count_devices, get_backend
from ._backends.cuda import compiler
from ._backends.cuda.architecture import OLDEST, Architecture
from ._backends.cuda.driver import libcuda
from ._backends.gpu.backend import KernelBackend
from ._compiler import cache
from .extensions import DeviceError

_PACKAGES = ("numpy", "ml_dtypes", "cuda-bindings", "nvmath-python", "pyopencl")

# Each takes a namespace and a well-conditioned matrix, and is compared with NumPy.
_CHECKS: dict[str, Callable[[Any, Any], Any]] = {
    "copy": lambda _, a: a,
    "map and reduce": lambda ns, a: ns.sum(ns.exp(-a) * 2 + a.T, axis=0),
    "sort": lambda ns, a: ns.sort(a),
    "matmul": lambda _, a: a @ a,
    "solve": lambda ns, a: ns.linalg.solve(a, a.T),
    "fft": lambda ns, a: ns.fft.rfft(a),
}


def _versions() -> Iterator[str]:
    yield f"gpkit_xp {xp.__version__}, Array API {xp.__array_api_version__}"
    yield f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    for name in _PACKAGES:
        try:
            yield f"{name} {metadata.version(name)}"
        except metadata.PackageNotFoundError:
            yield f"{name} is not installed"
    with contextlib.suppress(DeviceError):
        yield f"NVIDIA driver for CUDA {libcuda.dotted(libcuda.version())}"
    with contextlib.suppress(DeviceError):
        yield compiler.library().identity


def _find_devices() -> tuple[list[str], list[str]]:
    """Return the names of the usable devices, and a line about each device or missing kind."""
    usable, lines = [], []
    for kind in KINDS:
        try:
            names = [kind] if kind == "cpu" else [f"{kind}:{i}" for i in range(count_devices(kind))]
        except DeviceError as error:
            names = []
            lines.append(str(error))
        for name in names:
            try:
                info = xp.extensions.get_device_info(name)
            except DeviceError as error:
                lines.append(f"{name} is not usable: {error}")
                continue
            facts = [info.name, f"{info.total_memory / 2**30:.1f} GiB"]
            if info.compute_capability:
                facts.append("compute capability {}.{}".format(*info.compute_capability))
            if not get_backend(name).has_float64:
                facts.append("no float64")
            usable.append(name)
            lines.append(f"{name}: {', '.join(facts)}")
    return usable, lines


def _describe_cache() -> str:
    try:
        cache.prepare()
    except OSError as error:
        return f"not in use, so kernels are built in each process: {error}; set GPKIT_CACHE_DIR"
    sizes = [size for _, size, _ in cache.entries()]
    return (
        f"{cache.directory()}: {len(sizes)} entries, {sum(sizes) / 2**20:.1f} of "
        f"{cache.LIMIT >> 20} MiB"
    )


def _faults(device: str) -> Iterator[str]:
    try:
        get_backend(device)
    except DeviceError as error:
        yield str(error)
        return
    matrix = np.random.default_rng(0).random((33, 33), np.float32) + 9 * np.eye(33, dtype="f4")
    for name, check in _CHECKS.items():
        try:
            found = xp.extensions.to_numpy(check(xp, xp.asarray(matrix, device=device)))
        except Exception as error:
            yield f"{name} raised {type(error).__name__}: {error}"
            continue
        if not np.allclose(found, check(np, matrix), rtol=1e-4, atol=1e-4):
            yield f"{name} disagrees with NumPy"


def _section(title: str, *lines: str) -> None:
    print(title, *lines, sep="\n  ", flush=True)


def _device(name: str) -> str:
    try:
        return str(xp.extensions.Device(name))
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected cpu, cuda, cuda:N, opencl or opencl:N, got {name!r}"
        ) from None


def _capability(name: str) -> tuple[int, int]:
    found = re.fullmatch(r"(?:sm_?)?([0-9]{1,2})\.?([0-9])a?", name)
    if not found or (int(found[1]), int(found[2])) < OLDEST:
        raise argparse.ArgumentTypeError(
            "expected a compute capability of {}.{} or more, ".format(*OLDEST)
            + f"such as sm_90 or 9.0, got {name!r}"
        )
    return int(found[1]), int(found[2])


def _build_base_set(name: str, backend: KernelBackend) -> None:
    start, shown = time.monotonic(), None
    for done, total in backend.warm():
        line = f"{name}: {done} of {total} kernels, {time.monotonic() - start:.0f} s"
        tenth = 10 * done // total
        if sys.stdout.isatty():
            print(f"\r{line}", end="\n" if done == total else "", flush=True)
        elif tenth != shown:  # a log gets a line for each tenth
            print(line, flush=True)
        shown = tenth


def _warm(devices: list[str], capabilities: list[tuple[int, int]]) -> None:
    """Build the base set for `devices` and `capabilities`, or else for the default device."""
    cache.prepare()
    if not os.access(cache.directory(), os.W_OK):
        raise PermissionError(f"{cache.directory()} cannot be written to")
    backends = {name: get_backend(name) for name in devices}
    backends |= {"sm_{}{}".format(*each): Architecture(each) for each in capabilities}
    if not backends:
        default = get_backend()
        if default.kind == "cpu" and not os.environ.get("GPKIT_DEVICE"):
            raise DeviceError(
                "cuda is not usable here; name a device, as in --warm opencl, "
                "or an architecture, as in --warm --arch sm_90"
            )
        backends[str(default.device)] = default
    for name, backend in backends.items():
        if isinstance(backend, KernelBackend):
            _build_base_set(name, backend)
        else:
            print(f"{name} has no kernels to build")
    _section("Kernel cache", _describe_cache())


def _report(chosen: list[str]) -> int:
    """Print the report. Return 1 if a check fails or GPKIT_DEVICE names no usable device."""
    _section("Versions", *_versions())
    usable, lines = _find_devices()
    status = 0
    try:
        with warnings.catch_warnings(action="ignore"):  # the lines above say the same
            lines.append(f"the default is {get_backend().device}")
    except (DeviceError, ValueError) as error:
        lines.append(f"there is no default: {error}")
        status = 1
    _section("Devices", *lines)
    _section("Kernel cache", _describe_cache())
    if settings := sorted(name for name in os.environ if name.startswith("GPKIT_")):
        _section("Environment", *(f"{name}={os.environ[name]}" for name in settings))
    _section("Self-check")
    for device in chosen or usable:
        faults = list(_faults(device))
        print(f"  {device}: {'FAILED' if faults else 'ok'}", *faults, sep="\n    ", flush=True)
        status |= bool(faults)
    return status


def main() -> int:
    """Do what the command line asks, and return the exit status."""
    parser = argparse.ArgumentParser(prog="python -m gpkit_xp", description=__doc__)
    parser.add_argument(
        "devices",
        nargs="*",
        type=_device,
        help="what to check (by default, all) or to warm (by default, the default device)",
    )
    parser.add_argument("--warm", action="store_true", help="build kernels into the cache")
    parser.add_argument(
        "--arch",
        action="append",
        default=[],
        type=_capability,
        help="warm for this NVIDIA architecture, such as sm_90, without a GPU (may be repeated)",
    )
    options = parser.parse_args()
    devices = options.devices
    if not options.warm:
        if options.arch:
            parser.error("--arch needs --warm")
        return _report(devices)
    try:
        _warm(devices, options.arch)
    except OSError as error:
        parser.exit(1, f"the kernel cache cannot be used: {error}; set GPKIT_CACHE_DIR\n")
    except (DeviceError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(128 + signal.SIGINT, "\nstopped; --warm will go on from here\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
