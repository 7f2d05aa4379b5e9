"""Whether this machine has an NVIDIA GPU, found without any driver."""

import contextlib
import os
from pathlib import Path


def gpu_is_present() -> bool:
    """Whether an NVIDIA GPU, or a driver that answers, is there, usable or not."""
    from . import libcuda

    if libcuda.has_seen_gpu or os.path.exists("/dev/nvidiactl"):
        return True
    for card in Path("/sys/bus/pci/devices").glob("*"):
        with contextlib.suppress(OSError):
            is_nvidia = (card / "vendor").read_text().startswith("0x10de")
            if is_nvidia and (card / "class").read_text().startswith("0x03"):  # display controller
                return True
    return False
