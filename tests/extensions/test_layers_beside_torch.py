"""On the GPU, products and layers are as close to float64 as PyTorch's are."""

import numpy as np
import pytest
from helpers import dev, host

import gpkit_xp as xp

pytestmark = pytest.mark.devices("cuda")
ext = xp.extensions
DTYPES = [xp.float32, ext.float16, ext.bfloat16]
SIZES = [
    (1, 1, 1),
    (127, 129, 131),
    (64, 768, 3072),
    (33, 4099, 520),
    (1, 768, 3072),
    (901, 803, 805),
]


def assert_no_worse(ours, theirs, values, dtype):
    """Compare the root mean square errors. Two orders of one sum differ by chance: allow 10%."""
    import torch

    values = [one.astype(dtype) for one in values]
    wide = [torch.as_tensor(one.astype(np.float64), device="cuda") for one in values]
    functional = torch.nn.functional
    want = theirs(functional, *wide).cpu().numpy()
    peer = theirs(functional, *(one.to(getattr(torch, dtype.name)) for one in wide))
    results = host(ours(*map(dev, values))).astype(np.float64), peer.double().cpu().numpy()
    error, allowed = (np.linalg.norm(one - want) for one in results)
    last_place = np.finfo(np.float32).eps * np.abs(want).max()
    print(f"error ratio {error / (allowed or 1):.3f}")
    assert error <= 1.1 * allowed + last_place


def normal(*shapes):
    rng = np.random.default_rng(shapes[0])
    return [rng.standard_normal(shape) for shape in shapes]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (127, 129, 131), (64, 768), (8, 32768)], ids=str)
def test_norms(device, shape, dtype):
    values, row = normal(shape, shape[-1], shape[-1]), shape[-1:]
    assert_no_worse(ext.layernorm, lambda f, x, g, b: f.layer_norm(x, row, g, b), values, dtype)
    assert_no_worse(ext.rmsnorm, lambda f, x, g: f.rms_norm(x, row, g, 1e-6), values[:2], dtype)
    assert_no_worse(ext.softmax, lambda f, x: f.softmax(x, -1), values[:1], dtype)
    assert_no_worse(lambda x: ext.softmax(x, 0), lambda f, x: f.softmax(x, 0), values[:1], dtype)


@pytest.mark.parametrize("n", [131, 768, 32768])
def test_layernorm_of_rows_far_from_zero(device, n):
    x, gamma, beta = normal((64, n), n, n)
    values = [x + 1e5, gamma, beta]
    assert_no_worse(
        ext.layernorm, lambda f, x, g, b: f.layer_norm(x, (n,), g, b), values, xp.float32
    )


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("m", "k", "n"), SIZES)
@pytest.mark.parametrize("approximate", ["tanh", "none"])
def test_linear_bias_gelu(device, m, k, n, dtype, approximate):
    x, weight, bias = normal((m, k), (n, k), n)
    assert_no_worse(
        lambda *operands: ext.linear_bias_gelu(*operands, approximate=approximate),
        lambda f, *operands: f.gelu(f.linear(*operands), approximate=approximate),
        [x, weight / np.sqrt(k), bias],
        dtype,
    )


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(
    ("m", "k", "n"), [*SIZES, (20_003, 128, 4), (4, 20_003, 128), (40, 60, 50)]
)
def test_matmul(device, m, k, n, dtype):
    assert_no_worse(xp.matmul, lambda _, a, b: a @ b, normal((m, k), (k, n)), dtype)
