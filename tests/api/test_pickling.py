"""Pickles and copies of arrays."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from batched import EVERY_DTYPE
from helpers import dev, host, same

import gpkit_xp as xp

# Written by release 0.1.0 from `sample`, with protocol 5. Never write them again: add new ones.
FIXTURES = Path(__file__).parents[1] / "fixtures" / "pickles-format-1"


def sample(dtype):
    values = np.array([[0, 1, 2], [3, 4, 112]])
    return (values * (1 - 0.5j) if dtype.kind == "c" else values).astype(dtype)


def identical(x, values):
    got = host(x)
    assert (got.dtype, got.shape, got.tobytes()) == (values.dtype, values.shape, values.tobytes())


@pytest.mark.parametrize("dtype", EVERY_DTYPE, ids=str)
def test_a_stored_pickle_still_opens(dtype):
    identical(pickle.loads((FIXTURES / f"{dtype}.pickle").read_bytes()), sample(dtype))


@pytest.mark.parametrize(
    ("module", "name"), [("joining", "tile"), ("manipulation", "flip"), ("elementwise", "log1p")]
)
def test_a_function_in_a_stored_pickle_is_still_found(module, name):
    # As release 0.1.0 pickled it, for instance inside scikit-learn's FunctionTransformer.
    assert pickle.loads(f"cgpkit_xp._api.{module}\n{name}\n.".encode()) is getattr(xp, name)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_dtype_comes_back_on_its_device(device, protocol):
    for dtype in EVERY_DTYPE:
        x = dev(sample(dtype))
        loaded, same_dtype, same_device = pickle.loads(pickle.dumps((x, dtype, x.device), protocol))
        identical(loaded, sample(dtype))
        assert (loaded.device, same_device, same_dtype) == (x.device, x.device, dtype)


CASES = {
    "pending": lambda xp, x: x * 2,
    "strided": lambda xp, x: x.T[::-2, :],
    "broadcast": lambda xp, x: xp.broadcast_to(x[0, :], (2, 3)),
    "0-d": lambda xp, x: xp.asarray(x[1, 1]),
    "empty": lambda xp, x: x[:0, :],
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_clone_is_writable_and_shares_nothing(device, case, clone):
    values = sample(xp.float32)
    base = dev(values)
    original = CASES[case](xp, base)
    first, second = clone(original), clone(original)
    first[...] = 7
    same(original, CASES[case](np, values))
    base[...] = 9
    same(second, CASES[case](np, values))


def test_deepcopy_keeps_two_references_to_one_array_together(device):
    x = dev([1.0])
    first, second = copy.deepcopy([x, x])
    assert first is second is not x


def test_protocol_5_hands_the_elements_over_out_of_band(device):
    values, buffers = np.arange(50_000.0), []
    x = dev(values)
    header = pickle.dumps(x, 5, buffer_callback=buffers.append)
    x += 1
    assert len(header) < 200
    assert [buffer.raw().nbytes for buffer in buffers] == [values.nbytes]
    same(pickle.loads(header, buffers=[bytes(buffer) for buffer in buffers]), values)


def test_a_view_pickles_only_its_own_elements(device):
    assert len(pickle.dumps(xp.zeros(50_000)[:2])) < 200


def test_a_pickle_from_a_gpu_opens_without_one_and_warns_once():
    script = "import pickle, sys; print(*pickle.load(sys.stdin.buffer))"
    data = (FIXTURES / "two-on-cuda.pickle").read_bytes()
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GPKIT_DEVICE": "cpu"}
    variables["PYTHONPATH"] = os.pathsep.join([str(Path(xp.__file__).parents[1]), *sys.path])
    done = subprocess.run(
        [sys.executable, "-c", script], input=data, env=variables, capture_output=True, check=True
    )
    assert done.stdout.decode().strip() == (
        "Array([1, 2], dtype=int8, device='cpu') Array([0.5], dtype=float64, device='cpu')"
    )
    assert done.stderr.decode().count("pickled on cuda:0 is loaded on cpu") == 1


def tampered(position, value):
    load, fields = xp.ones(2, device="cpu").__reduce_ex__(4)
    return load(*fields[:position], value, *fields[position + 1 :])


def test_a_device_that_is_not_there_gives_way_to_the_default(device):
    with pytest.warns(UserWarning, match=f"pickled on cuda:999 is loaded on {device}"):
        same(tampered(3, "cuda:999"), [1.0, 1.0])


@pytest.mark.parametrize(
    ("position", "value", "words"),
    [
        (0, 2, "upgrade"),
        (1, "object", "unknown dtype"),
        (2, (3,), "needs 24 bytes, got 16"),
        (2, (2**40,), "got 16"),
        (4, b"short", "got 5"),
    ],
)
def test_a_damaged_or_newer_pickle_is_refused(position, value, words):
    with pytest.raises(pickle.UnpicklingError, match=words):
        tampered(position, value)
