"""FP8 products to bfloat16, beside `torch._scaled_mm`."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import gpkit_xp as xp
from gpkit_xp._core import Array

from .. import data
from ..case import Case, Group, Sizes

SHAPES = ((4096, 4096, 4096), (8192, 8192, 8192), (128, 7168, 16384))


def _operands(m: int, n: int, k: int, layout: str) -> list[Array]:
    blocks = {
        "per tensor": (None, None),
        "per row": ((1, k), (1, k)),
        "blockwise": ((1, 128), (128, 128)),
    }[layout]
    quantize, dtype = xp.extensions.quantize_fp8, xp.extensions.bfloat16
    a, scale_a = quantize(data.normal((m, k), dtype), block=blocks[0])
    weight, scale = quantize(data.normal((n, k), dtype, seed=1), block=blocks[1])
    if layout == "blockwise":
        # PyTorch takes these scales only by columns. We take any strides.
        scale_a = xp.reshape(xp.reshape(scale_a.T, (-1,)), scale_a.T.shape).T
    return [a, weight.T, scale_a, scale.T if scale.ndim else scale]


def _ours(fast: bool, xp: Any, *operands: Array) -> Any:
    return xp.extensions.matmul_fp8(*operands, fast_accumulate=fast)


def _torch(fast: bool, torch: Any, *operands: Any) -> Any:
    return torch._scaled_mm(*operands, out_dtype=torch.bfloat16, use_fast_accum=fast)


def _round_up(extent: int, unit: int) -> int:
    return math.ceil(extent / unit) * unit


def cases(size: Sizes) -> Iterator[Case]:
    for nominal in SHAPES:
        # The extents that PyTorch accepts for every layout of scales.
        m, n, k = map(_round_up, map(size.side, nominal), (16, 128, 512))
        for layout, fast in (
            ("per tensor", False),
            ("per tensor", True),
            ("per row", False),
            ("blockwise", False),
        ):
            yield Case(
                f"{m} x {n} x {k}, {layout}{', fast accumulation' * fast}",
                inputs=partial(_operands, m, n, k, layout),
                run=partial(_ours, fast),
                native={"torch": partial(_torch, fast)},
                tolerance=2e-2,
                flops=2 * m * n * k,
            )


GROUP = Group(cases, peers=("torch",), rate="flops")
