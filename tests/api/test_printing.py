"""`repr` shows what NumPy would, and downloads no more than it shows."""

import numpy as np
import pytest
from helpers import dev

import gpkit_xp as xp


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (np.float32(1.5), "Array(1.5, dtype=float32, device='{}')"),
        ([True, False], "Array([ True, False], dtype=bool, device='{}')"),
        ([[1, 20], [3, 4]], "Array([[ 1, 20],\n       [ 3,  4]], dtype=int64, device='{}')"),
        ([np.nan, -0.0], "Array([nan, -0.], dtype=float64, device='{}')"),
        (np.zeros((2, 0), "i1"), "Array([], shape=(2, 0), dtype=int8, device='{}')"),
        (np.array([0.5], xp.extensions.bfloat16), "Array([0.5], dtype=bfloat16, device='{}')"),
        (np.array([9], xp.extensions.float8_e5m2), "Array([8.], dtype=float8_e5m2, device='{}')"),
    ],
)
def test_small_arrays(device, values, text):
    x = dev(values)
    assert repr(x) == str(x) == text.format(x.device)


@pytest.mark.parametrize("shape", [(1001,), (6, 400), (7, 1, 200)])
@pytest.mark.parametrize("options", [{}, {"edgeitems": 1, "precision": 2}, {"threshold": 5000}])
def test_large_arrays_follow_numpys_options(device, shape, options):
    values = np.random.default_rng(0).standard_normal(shape).astype(np.float32)
    with np.printoptions(**options):
        got, want = repr(xp.flip(dev(values))), repr(np.flip(values))
    assert got[len("Array") : got.rindex("]")] == want[len("array") : want.rindex("]")]


@pytest.mark.devices("opencl", "cuda")
def test_only_the_corners_are_downloaded(device):
    x = xp.broadcast_to(dev([[2.0]], np.float32), (2**25, 2**25))
    with xp.extensions.explain() as report:
        text = repr(x)
    assert text.count("2.") == 36
    assert sum(step.nbytes for step in report.steps if step.kind == "download") == 36 * 4
