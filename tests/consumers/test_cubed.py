"""Cubed with our arrays as its chunks. It picks its namespace at import, so tests use processes."""

import re

import numpy as np
import zarr
from test_examples import ROOT, python

ON_THREADS = """
import os, sys
os.environ["CUBED_BACKEND_ARRAY_API_MODULE"] = "gpkit_xp"
import cubed, numpy as np, gpkit_xp

spec = cubed.Spec(work_dir=sys.argv[1], allowed_mem="50MB", executor_name="threads")
values = np.random.default_rng(0).normal(size=(8, 6))
x = cubed.from_array(values, chunks=(4, 3), spec=spec)

def checked(chunk):
    assert chunk.__array_namespace__() is gpkit_xp
    assert str(chunk.device).startswith(os.environ["GPKIT_DEVICE"])
    return chunk

for function in (
    lambda xp, x: xp.exp(x) * x,
    lambda xp, x: xp.max(x, axis=0),
    lambda xp, x: xp.mean(x, axis=0),
    lambda xp, x: xp.argmax(x, axis=1),
    lambda xp, x: x.T @ x,
    lambda xp, x: xp.concat([x[1:7, :], x]),
    lambda xp, x: xp.reshape(x, (4, 2, 6)),
):
    result = function(cubed, cubed.map_blocks(checked, x, dtype=x.dtype))
    np.testing.assert_allclose(np.asarray(result.compute()), function(np, values))
np.testing.assert_array_equal(np.asarray(x.rechunk((8, 2)).compute()), values)
print("agreed")
"""


def test_functions_on_threads(device, tmp_path):
    assert python(device, "-c", ON_THREADS, tmp_path) == "agreed\n"


def test_pca_of_ten_times_the_limit_on_two_workers(device, tmp_path):
    # On cpu it can deal out GPUs that the machine does not have.
    gpus = {"CUDA_VISIBLE_DEVICES": "3,5"} if device == "cpu" else {}
    options = ["--limit", 2, "--workers", 2, "--folder", tmp_path]
    output = python(device, ROOT / "examples/cubed_pca.py", *options, **gpus)
    visible = re.findall(f"a worker uses {device}.*; visible GPUs: (.*)", output)
    assert len(visible) == 2
    assert device != "cpu" or sorted(visible) == ["3", "5"]

    x, results = zarr.open_array(tmp_path / "data.zarr")[:], np.load(tmp_path / "results.npz")
    assert x.nbytes >= 10 * 2 * 2**20
    np.testing.assert_allclose(results["means"], x.mean(0), atol=1e-11)
    np.testing.assert_allclose(results["variances"], x.var(0, ddof=1))
    _, singular, directions = np.linalg.svd(x - x.mean(0), full_matrices=False)
    np.testing.assert_allclose(results["explained"], singular**2 / (len(x) - 1))
    np.testing.assert_allclose(
        abs(results["components"][:3] @ directions[:3].T), np.eye(3), atol=1e-9
    )
