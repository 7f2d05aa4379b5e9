"""Launches `csrc/cuda/fp8/fp8_quantize.h`."""

import struct
from typing import TYPE_CHECKING, NamedTuple

from ...._compiler.render import render_cast
from ...._runtime.primitives.fp8 import Quantizer, largest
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


def plan(
    backend: "CudaBackend", x: View, block: tuple[int, int], dtype: DType, run: int
) -> Quantizer | None:
    """Do `Fp8.plan_quantizer`, moving `run` neighbours at once."""
    batch, rows, columns = x.shape
    down, across = ceil_div(rows, block[0]), ceil_div(columns, block[1])
    count = batch * down * across
    team = choose_team(backend.tuning.quantize, block, run)
    if team is None or count >= 2**31:
        return None
    preamble, macros = definitions(team, x.dtype, dtype)
    kernel = backend.kernel("cuda/fp8/fp8_quantize.h", "quantize", preamble, (), **macros)
    grid = ceil_div(count * team.down * team.across, team.threads)
    layout = (*x.strides, rows, columns, _BLOCKS.pack(count, down, across, *block))
    return lambda values, scales, x: kernel(grid, team.threads, values, scales, x, *layout)
