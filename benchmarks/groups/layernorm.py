"""layernorm, and its two relatives, beside PyTorch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gpkit_xp
from gpkit_xp._core import Array

from .. import data
from ..case import Case, Group, Sizes

SHAPES = (
    ("bfloat16", 131072, 768),
    ("bfloat16", 32768, 4096),
    ("float32", 65536, 768),
    ("bfloat16", 4096, 32768),
)


def _operands(shape: tuple[int, int], dtype: data.DType, vectors: int) -> list[Array]:
    parameters = [data.normal(shape[1:], dtype, seed + 1) for seed in range(vectors)]
    return [data.normal(shape, dtype), *parameters]


def _layer_norm(torch: Any, x: Any, gamma: Any, beta: Any) -> Any:
    return torch.nn.functional.layer_norm(x, gamma.shape, gamma, beta, 1e-5)


def _rms_norm(torch: Any, x: Any, gamma: Any) -> Any:
    return torch.nn.functional.rms_norm(x, gamma.shape, gamma, 1e-6)


FUNCTIONS = (
    ("layernorm", 2, lambda xp, *operands: xp.extensions.layernorm(*operands), _layer_norm),
    ("rmsnorm", 1, lambda xp, *operands: xp.extensions.rmsnorm(*operands), _rms_norm),
    ("softmax", 0, lambda xp, x: xp.extensions.softmax(x), lambda torch, x: torch.softmax(x, -1)),
)


def cases(size: Sizes) -> Iterator[Case]:
    for function, vectors, ours, theirs in FUNCTIONS:
        for name, rows, length in SHAPES if function == "layernorm" else SHAPES[1:3]:
            dtype = gpkit_xp.float32 if name == "float32" else gpkit_xp.extensions.bfloat16
            shape = (size.side(rows), size.side(length))
            yield Case(
                f"{function}, {name} {shape[0]} x {shape[1]}",
                inputs=partial(_operands, shape, dtype, vectors),
                run=ours,
                native={"torch": theirs},
                tolerance=1e-5 if name == "float32" else 1e-2,
            )


GROUP = Group(cases, peers=("torch", "torch.compile"), rate="bandwidth")
