"""A linear layer and its GELU in bfloat16, beside PyTorch's GEMM epilogue and its two kernels."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gpkit_xp
from gpkit_xp._core import Array

from .. import data
from ..case import Case, Group, Sizes

SHAPES = ((512, 768, 3072), (16384, 768, 3072), (8192, 4096, 16384))  # batch, in, out


def _operands(batch: int, inner: int, width: int) -> list[Array]:
    dtype = gpkit_xp.extensions.bfloat16
    weight = data.normal((width, inner), dtype, seed=1) * inner**-0.5
    return [data.normal((batch, inner), dtype), weight, data.normal((width,), dtype, seed=2)]


def _epilogue(torch: Any, x: Any, weight: Any, bias: Any) -> Any:
    return torch._addmm_activation(bias, x, weight.T, use_gelu=True)


def _two_kernels(torch: Any, *operands: Any, approximate: str = "tanh") -> Any:
    functional = torch.nn.functional
    return functional.gelu(functional.linear(*operands), approximate=approximate)


def cases(size: Sizes) -> Iterator[Case]:
    for nominal in SHAPES:
        batch, inner, width = map(size.side, nominal)
        yield Case(
            f"batch {batch}, {inner} to {width}",
            inputs=partial(_operands, batch, inner, width),
            run=lambda xp, *operands: xp.extensions.linear_bias_gelu(*operands),
            native={"torch": _epilogue, "torch:two kernels": _two_kernels},
            tolerance=2e-2,
            flops=2 * batch * inner * width,
        )
        yield Case(
            f"batch {batch}, {inner} to {width}",
            inputs=partial(_operands, batch, inner, width),
            run=lambda xp, *operands: xp.extensions.linear_bias_gelu(*operands, approximate="none"),
            native={"torch": partial(_two_kernels, approximate="none")},
            tolerance=2e-2,
            flops=2 * batch * inner * width,
            section="exact",
        )


GROUP = Group(cases, peers=("torch",), rate="flops")
