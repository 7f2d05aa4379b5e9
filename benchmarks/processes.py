"""New Python processes, for the groups that time what a process does once."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Where we, the peers and the drivers keep compiled kernels.
_CACHES = (
    "GPKIT_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "PYTORCH_KERNEL_CACHE_PATH",
    "CUDA_CACHE_PATH",
    "POCL_CACHE_DIR",
)


def python(arguments: list[str], device: str, caches: Path | None = None) -> str:
    """Return the output of Python, which finds the packages that this process finds.

    `device` is its default device, and `caches` a folder from `empty_caches`.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "GPKIT_DEVICE": device}
    if caches:
        environment |= {name: str(caches / name) for name in _CACHES}
    command = [sys.executable, "-P", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise RuntimeError(f"status {done.returncode}: {last_line}")
    return done.stdout


@contextmanager
def empty_caches() -> Iterator[Path]:
    """Make a folder with an empty kernel cache for each library, and remove it afterwards."""
    # A builder may outlive its process, and still be writing.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name in _CACHES:
            Path(folder, name).mkdir(mode=0o700)
        yield Path(folder)
