"""Builds the CUB radix sort for setup.py, where nvcc is found. Elsewhere the portable sort serves.

GPKIT_NVCC=0 leaves it out, and any other value names the compiler.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from setuptools import Extension

SOURCES = (Path("csrc/cuda/sort/cub_sort.cu"), Path("csrc/cuda/sort/cub_sort.h"))
FLAGS = ("-O2", "-std=c++17", "-Xcompiler=-fPIC,-fvisibility=hidden", "--threads=0")
# Each virtual architecture costs a pass over CUB's templates, and each code made from it little.
# Code runs on all GPUs of its major version, and the driver translates the PTX for later ones.
CODES = {
    "compute_75": ("sm_75",),
    "compute_80": ("sm_80",),
    "compute_90": ("sm_90", "sm_100", "sm_120", "compute_90"),
}


def cuda_extensions() -> list[Extension]:
    """Compile the CUDA source if it is stale, and return the extension that wraps it, or none."""
    nvcc = _find_nvcc()
    if nvcc is None:
        return []
    try:
        runtime = _static_runtime(nvcc)
        compiled = _compile(nvcc)
    except (OSError, subprocess.CalledProcessError) as error:
        log = getattr(error, "output", None) or ""
        print(f"gpkit-xp: building without the CUB sort: {error}\n{log}", file=sys.stderr)
        return []
    extension = Extension(
        "gpkit_xp._backends.cuda._cub",
        ["gpkit_xp/_backends/cuda/_cub.pyx"],
        include_dirs=[str(SOURCES[1].parent)],
        depends=[*map(str, SOURCES)],
        extra_objects=[str(compiled), str(runtime)],
        libraries=["stdc++", "dl", "rt", "pthread"],
        # Another library in the process may bring another version of the CUDA runtime.
        extra_link_args=["-Wl,--exclude-libs,ALL"],
        optional=True,
    )
    return [extension]


def _find_nvcc() -> str | None:
    named = os.environ.get("GPKIT_NVCC", "")
    if named == "0" or sys.platform != "linux":
        return None
    if named not in ("", "1"):
        return named
    home = os.environ.get("CUDA_HOME") or "/usr/local/cuda"
    return shutil.which("nvcc") or shutil.which("nvcc", path=f"{home}/bin")


def _run(*command: str) -> str:
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)


def _static_runtime(nvcc: str) -> Path:
    """Find the static CUDA runtime in the folders that nvcc itself would link from."""
    steps = _run(nvcc, "--dryrun", str(SOURCES[0]))
    for folder in re.findall(r'-L"?([^"\s]+)', steps):
        library = Path(folder, "libcudart_static.a")
        if library.is_file():
            return library
    raise FileNotFoundError(f"{nvcc} has no libcudart_static.a")


def _targets(nvcc: str) -> Iterator[str]:
    """Yield the flags for those of `CODES` that this nvcc knows."""
    known = _run(nvcc, "--list-gpu-code", "--list-gpu-arch")
    for virtual, codes in CODES.items():
        for code in codes:
            if re.search(rf"\b{code}\b", known):
                yield f"-gencode=arch={virtual},code={code}"


def _compile(nvcc: str) -> Path:
    flags = (*FLAGS, *_targets(nvcc))
    digest = hashlib.sha256(" ".join((_run(nvcc, "--version"), *flags)).encode())
    for source in SOURCES:
        digest.update(source.read_bytes())
    compiled = Path("build", f"cub_sort-{digest.hexdigest()[:16]}.o")
    if not compiled.is_file():
        compiled.parent.mkdir(exist_ok=True)
        partial = compiled.with_suffix(f".{os.getpid()}.o")
        _run(nvcc, *flags, "-c", str(SOURCES[0]), "-o", str(partial))
        partial.replace(compiled)
    return compiled
