"""FP8 products to bfloat16, beside `torch._scaled_mm` and DeepGEMM, and a feed-forward block."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import gpkit_xp as xp
from gpkit_xp._core import Array

from .. import data
from ..case import Case, Function, Group, Sizes
from ..libraries import DeepGemm

SHAPES = ((4096, 4096, 4096), (8192, 8192, 8192), (128, 7168, 16384))
KERNEL_SHAPES = (
    (4096, 7168, 16384),
    (4096, 4096, 4096),
    (4096, 24576, 1536),
    (128, 7168, 16384),
    (64, 7168, 2048),
)
FEED_FORWARD = (8192, 4096, 16384)  # rows, their width, and the hidden width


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


def _deepgemm(torch: Any, a: Any, b: Any, scale_a: Any, scale_b: Any) -> Any:
    out = torch.empty((a.shape[0], b.shape[1]), dtype=torch.bfloat16, device=a.device)
    DeepGemm.gemm()((a, scale_a), (b.T, scale_b.T), out)
    return out


def _extents(size: Sizes, nominal: tuple[int, ...], units: tuple[int, ...]) -> list[int]:
    """Return the extents of this run, rounded up to what PyTorch accepts."""
    return [math.ceil(size.side(n) / unit) * unit for n, unit in zip(nominal, units, strict=True)]


def _calls(size: Sizes) -> Iterator[Case]:
    for nominal in SHAPES:
        m, n, k = _extents(size, nominal, (16, 128, 512))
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


def _kernels(size: Sizes) -> Iterator[Case]:
    for nominal in KERNEL_SHAPES:
        m, n, k = _extents(size, nominal, (16, 128, 512))
        yield Case(
            f"{m} x {n} x {k}",
            inputs=partial(_operands, m, n, k, "blockwise"),
            run=partial(_ours, False),
            native={"torch": partial(_torch, False), "deepgemm": _deepgemm},
            tolerance=2e-2,
            flops=2 * m * n * k,
            section="blockwise kernels",
            more_peers=("deepgemm",),
            device_time=True,
        )


def _our_block(xp: Any, bias: Array, *operands: Array) -> Any:
    x, up, scale_x, scale_up, _, down, _, scale_down = operands
    hidden, scale = xp.extensions.linear_bias_gelu_fp8(
        x, up.T, bias, scale_x, scale_up.T, out_dtype=x.dtype
    )
    return xp.extensions.matmul_fp8(hidden, down, scale, scale_down)


def _torch_block(torch: Any, bias: Any, *operands: Any) -> Any:
    x, _, _, _, _, down, _, scale_down = operands
    sums = _torch(False, torch, *operands[:4])
    blocks = torch.nn.functional.gelu(sums + bias, approximate="tanh").unflatten(1, (-1, 128))
    scale = (blocks.abs().amax(2) / 448).clamp(min=2**-126)
    hidden = (blocks / scale[..., None]).flatten(1).to(x.dtype)
    return _torch(False, torch, hidden, down, scale.T.contiguous().T, scale_down)


def _two_products(multiply: Function, library: Any, _: Any, *operands: Any) -> Any:
    return multiply(False, library, *operands[:4]), multiply(False, library, *operands[4:])


def _feed_forward(size: Sizes) -> Iterator[Case]:
    rows, width, hidden = _extents(size, FEED_FORWARD, (16, 512, 512))

    def inputs() -> list[Array]:
        up = _operands(rows, hidden, width, "blockwise")
        down = _operands(rows, width, hidden, "blockwise")
        return [data.normal((hidden,)), *up, *down]

    for name, ours, theirs in (
        ("the block", _our_block, _torch_block),
        ("its two bare products", partial(_two_products, _ours), partial(_two_products, _torch)),
    ):
        yield Case(
            f"{rows} x {width} through {hidden}, {name}",
            inputs=inputs,
            run=ours,
            native={"torch": theirs},
            tolerance=5e-2,  # PyTorch rounds to bfloat16 before it quantizes
            flops=4 * rows * width * hidden,
            section="feed-forward",
        )


def cases(size: Sizes) -> Iterator[Case]:
    yield from _calls(size)
    yield from _kernels(size)
    yield from _feed_forward(size)


GROUP = Group(cases, peers=("torch",), rate="flops")
