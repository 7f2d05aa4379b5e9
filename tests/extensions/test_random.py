"""extensions.random: known answers, one stream on every device, distributions and refusals."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import host, same
from scipy import stats

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cpu.sampling import philox
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._compiler import sources
from gpkit_xp._runtime.primitives.sampling import Sampling
from gpkit_xp.extensions.random import Generator, default_rng


@pytest.mark.parametrize(
    ("key", "low", "high", "words"),
    [
        (0, 0, 0, "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
        (2**64 - 1, 2**64 - 1, 2**64 - 1, "408f276d 41c83b0e a20bc7c6 6d5451fd"),
        (
            0x299F31D0_A4093822,
            0x85A308D3_243F6A88,
            0x03707344_13198A2E,
            "d16cfe09 94fdcceb 5001e420 24126ea1",
        ),
    ],
)
def test_philox_gives_the_known_answers(key, low, high, words):
    (block,) = philox(key, np.array([low], np.uint64), high)
    assert " ".join(f"{word:08x}" for word in block) == words


def test_the_stream_starts_with_the_known_answer(device):
    words = [0xE169C58D_6627E8D5, 0x9B00DBD8_BC57AC4C]
    same(Generator(0).integers(2**64, shape=2, dtype=xp.uint64), words, np.uint64)
    same(Generator(0).uniform(shape=2), [(word >> 11) / 2**53 for word in words])
    same(Generator(0).uniform(dtype=xp.float32), 0x6627E8 / 2**24, np.float32)


@pytest.mark.parametrize(
    ("low", "high"), [(0, 1), (-5, 1000), (0, 2**32), (-(2**63), 1), (-(2**63), 2**63)]
)
def test_integers_follow_their_definition(device, low, high):
    seed, span = 2**63 + 12345, high - low

    def element(i):
        for attempt in range(256):
            block = philox(seed, np.array([i // 2], np.uint64), 1 | attempt << 56)
            product = int(block.view("<u8")[0, i % 2]) * span
            if product % 2**64 >= 2**64 % span:
                return low + (product >> 64)

    rng = Generator(seed)
    rng.integers(2, shape=0)
    same(rng.integers(low, high, 51), [element(i) for i in range(51)])


@pytest.mark.devices("opencl", "cuda")
@pytest.mark.parametrize("shape", [(), (3,), (2, 0), (701, 1001)])
def test_every_device_has_the_same_stream(device, shape):
    ours, theirs = Generator(9), Generator(9)
    for dtype, high in [(xp.int8, 100), (xp.uint64, 2**63 + 2**62)]:
        expected = theirs.integers(3, high, shape, dtype=dtype, device="cpu")
        same(ours.integers(3, high, shape, dtype=dtype), host(expected))
    for dtype in (xp.float32, xp.float64):
        expected = theirs.uniform(-1, 2.5, shape, dtype=dtype, device="cpu")
        same(ours.uniform(-1, 2.5, shape, dtype=dtype), host(expected))
        expected = theirs.normal(shape=shape, dtype=dtype, device="cpu")
        got = host(ours.normal(shape=shape, dtype=dtype))
        np.testing.assert_allclose(got, host(expected), 0, 50 * np.finfo(dtype).eps, strict=True)


@pytest.mark.parametrize("dtype", [xp.float32, xp.float64], ids=str)
def test_distributions(device, dtype):
    rng = default_rng(1)
    uniform = host(rng.uniform(-1, 2.5, 100_001, dtype=dtype))
    normal = host(rng.normal(3, 0.5, 100_001, dtype=dtype))
    assert stats.kstest(uniform, stats.uniform(-1, 3.5).cdf).pvalue > 0.001
    assert stats.kstest(normal, stats.norm(3, 0.5).cdf).pvalue > 0.001
    correlations = np.corrcoef([uniform[1:], uniform[:-1], normal[1:], normal[:-1]])
    np.testing.assert_allclose(correlations, np.eye(4), atol=0.015)


def test_integers_are_unbiased(device):
    """Without rejection, every third value of this span would be twice as likely as the others."""
    values = host(Generator(2).integers(3 * 2**62, shape=30_000, dtype=xp.uint64))
    assert stats.chisquare(np.bincount((values % 3).astype(int))).pvalue > 0.001


def test_uniform_never_reaches_high(device):
    rng = Generator(3)
    values = host(rng.uniform(2**23, 2**23 + 2, 1000, dtype=xp.float32))
    assert set(values) == {2**23, 2**23 + 1}
    values = host(rng.uniform(shape=20_000, dtype=xp.extensions.bfloat16))
    assert values.dtype == xp.extensions.bfloat16
    assert values.max() == 1 - 2**-8
    same(rng.uniform(4, 4, 2, dtype=xp.float32), [4, 4], np.float32)


@pytest.mark.parametrize(
    "dtype",
    [
        xp.extensions.bfloat16,
        pytest.param(np.dtype("float16"), marks=pytest.mark.devices("cpu", "cuda")),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("low", "high"), [(15, 16), (0, 1), (0.75, 5), (-4, -0.875), (-2, 0), (-1, 3), (0, 2**-13)]
)
def test_a_16_bit_value_is_as_likely_as_the_gap_above_it(device, monkeypatch, dtype, low, high):
    """In place of random numbers, the generator gets evenly spaced ones."""
    backend, n = get_backend(device), 2**18
    units = (np.arange(n, dtype="float32") + 0.5) / n
    monkeypatch.setattr(
        backend.get(Sampling),
        "uniform",
        lambda out, _: backend.copy(out, backend.from_numpy(units)),
    )
    drawn = host(Generator(0).uniform(low, high, n, dtype=dtype)).astype("float64")
    with np.errstate(invalid="ignore"):
        numbers = np.unique(np.arange(2**16, dtype="uint16").view(dtype).astype("float64"))
    numbers = numbers[(numbers >= low) & (numbers <= high)]
    fair = np.diff(numbers) / (high - low) * n
    counts = np.bincount(np.searchsorted(numbers, drawn), minlength=fair.size)
    np.testing.assert_allclose(counts, fair, atol=2)

    # Only the draws that rounding to nearest gives too often differ from it.
    nearest = (units * np.float32(high - low) + np.float32(low)).astype(dtype).astype("float64")
    surplus = np.bincount(np.searchsorted(numbers, nearest), minlength=numbers.size)
    surplus = surplus - np.append(fair, 0)
    assert (drawn != nearest).sum() <= surplus[surplus > 2].sum() + 16


def test_copies_continue_the_stream(device):
    rng = Generator()
    first = host(rng.uniform(shape=4))
    twins = [copy.copy(rng), pickle.loads(pickle.dumps(rng))]
    second = host(rng.uniform(shape=4))
    assert not set(first) & set(second)
    for twin in twins:
        same(twin.uniform(shape=4), second)
    assert default_rng(rng) is rng
    assert float(default_rng().uniform()) != float(default_rng().uniform())


def test_threads_never_get_the_same_draw(device):
    shared, alone = Generator(4), Generator(4)
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda _: float(shared.uniform(device=device)), range(100)))
    assert sorted(drawn) == sorted(float(alone.uniform()) for _ in range(100))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda rng: Generator(-1)),
        (ValueError, lambda rng: Generator(2**64)),
        (TypeError, lambda rng: Generator(1.5)),
        (TypeError, lambda rng: rng.uniform((2, 3))),
        (ValueError, lambda rng: rng.uniform(1, 0)),
        (ValueError, lambda rng: rng.uniform(0, float("nan"))),
        (ValueError, lambda rng: rng.uniform(0, 10**400)),
        (ValueError, lambda rng: rng.uniform(-3e38, 3e38, dtype=xp.float32)),
        (TypeError, lambda rng: rng.uniform(dtype=xp.int32)),
        (ValueError, lambda rng: rng.normal(0, -1)),
        (ValueError, lambda rng: rng.normal(shape=(2, -1))),
        (TypeError, lambda rng: rng.normal(dtype=xp.complex64)),
        (ValueError, lambda rng: rng.integers(0)),
        (ValueError, lambda rng: rng.integers(0, 129, dtype=xp.int8)),
        (TypeError, lambda rng: rng.integers(0, 2.0)),
        (TypeError, lambda rng: rng.integers(2, dtype=xp.float32)),
    ],
)
def test_a_refused_call_leaves_the_stream_alone(device, error, call):
    rng = Generator(5)
    with pytest.raises(error, match=r"^(Generator|uniform|normal|integers): "):
        call(rng)
    assert float(rng.uniform()) == float(Generator(5).uniform())


@pytest.mark.parametrize(("element", "lanes"), [("f32", 4), ("f64", 2), ("u8", 2)])
def test_the_kernels_compile_for_cuda(element, lanes):
    defines = {"GK_THREADS": 256, "GK_T": element, "GK_LANES": lanes, "GK_ATTEMPTS": 256}
    source = sources.assemble(
        "portable/random/sampling.h", defines | {"GK_FLOATING": element != "u8"}
    )
    assert compile_cubin(source, arch="90a", options=()).startswith(b"\x7fELF")
