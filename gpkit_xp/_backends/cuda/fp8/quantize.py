"""Launches `csrc/cuda/fp8/fp8_quantize.h`."""

import struct
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ...._compiler.render import render_cast
from ...._runtime.launch import Kernel
from ...._runtime.primitives.fp8 import largest
from ...._runtime.tuning.products import QuantizeTuning
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.dtypes import DType
from ...._spec.shapes import ceil_div, ceil_pow2

if TYPE_CHECKING:
    from ..backend import CudaBackend

_BLOCKS = struct.Struct("5I")


class Team(NamedTuple):
    """The kernel's macros of the same names."""

    threads: int
    down: int
    across: int
    held_down: int
    held_across: int
    run: int


@lru_cache(maxsize=256)
def choose_team(tuning: QuantizeTuning, block: tuple[int, int], run: int) -> Team | None:
    """Return the threads that hold one block in their registers, if any can."""
    height, width = block
    runs = width // run
    held = tuning.held_in_runs if run > 1 else tuning.held_singly
    size = min(ceil_pow2(ceil_div(height * width, held)), tuning.max_team)
    across = min(size, ceil_pow2(runs))
    down = size // across
    threads = max(size, tuning.least_threads)
    team = Team(threads, down, across, ceil_div(height, down), ceil_div(runs, across), run)
    return team if team.held_down * team.held_across * run <= tuning.max_held else None


def definitions(team: Team, source: DType, target: DType) -> tuple[str, dict[str, object]]:
    """Return the kernel's preamble and its macros."""
    widen = render_cast("widen", source, dtypes.float32)
    return widen + render_cast("narrow", dtypes.float32, target), {
        **{name.upper(): value for name, value in team._asdict().items()},
        "SOURCE": dtypes.c_type(source),
        "TARGET": dtypes.c_type(target),
        "LARGEST": f"{largest(target)}f",
    }


def _kernel(backend: "CudaBackend", team: Team, source: DType, target: DType) -> Kernel:
    preamble, macros = definitions(team, source, target)
    return backend.kernel("cuda/fp8/fp8_quantize.h", "quantize", preamble, (), **macros)


def launch(
    backend: "CudaBackend", x: View, block: tuple[int, int], values: View, scales: View, run: int
) -> bool:
    """Do `Fp8.quantize`, moving `run` neighbours at once."""
    team = choose_team(backend.tuning.quantize, block, run)
    if team is None or scales.size >= 2**31:
        return False
    grid = ceil_div(scales.size * team.down * team.across, team.threads)
    blocks = _BLOCKS.pack(scales.size, *scales.shape[1:], *block)
    kernel = backend.plan_for(_kernel, backend, team, x.dtype, values.dtype)
    kernel(grid, team.threads, values, scales, x, *x.strides, *x.shape[1:], blocks)
    return True
