"""Makes standard calls at drawn shapes on the stub driver, and prints what they wait for.

Run it with a seed. It builds nothing and computes nothing: what the host reads back is made up, so
a call may take any of its routes, and may fail on the way. NVIDIA's libraries are absent.
"""

import contextlib
import json
import math
import random
import sys

import gpkit_xp as xp
from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda.architecture import COURIER
from gpkit_xp._backends.cuda.cub_sort import CubSort
from gpkit_xp._runtime.primitives.sorts import Sorts
from gpkit_xp._spec.errors import DeviceError

FLOATS = [xp.float32, xp.float64]
FLOATING = [*FLOATS, xp.complex64, xp.complex128]
REAL = [*FLOATS, xp.uint8, xp.int32, xp.int64]
NUMERIC = [*REAL, xp.complex64, xp.complex128]
EVERY = [*NUMERIC, xp.bool]
ROUNDS = 60

draw = random.Random()


def extent(most):
    return round(math.exp(draw.uniform(0, math.log(most))))


def laid_out(shape, dtype):
    """An array of this shape: contiguous, or with its axes permuted, or with gaps."""
    order = draw.sample(range(len(shape)), len(shape)) if draw.random() < 0.3 else range(len(shape))
    gap = draw.choice((0, 0, 1))
    x = xp.empty(tuple(shape[axis] + gap for axis in order), dtype=dtype)
    x = x[(slice(gap, None),) * len(shape)]
    return xp.permute_dims(x, tuple(list(order).index(axis) for axis in range(len(shape))))


def array(dtypes):
    shape, room = [], draw.choice((2_000, 400_000, 4_000_000))
    for _ in range(draw.choice((1, 1, 2, 2, 3, 5))):
        shape.append(room if draw.random() < 0.15 else extent(room))
        room //= shape[-1]
    return laid_out(draw.sample(shape, len(shape)), draw.choice(dtypes))


def axis_of(x):
    return draw.randrange(x.ndim)


def indices(*shape):
    return laid_out(shape, draw.choice((xp.int32, xp.int64)))


def flip():
    return draw.random() < 0.5


def take_along(x):
    return xp.take_along_axis(x, indices(*x.shape), axis=axis_of(x))


def scatter(x):
    index = indices(extent(1000))
    key = (index,) * x.ndim
    x[key] = laid_out(index.shape, x.dtype) if flip() else xp.zeros((), dtype=x.dtype)


def mask(x):
    return x[laid_out(x.shape[: draw.randint(1, x.ndim)], xp.bool)]


def scan_table():
    """Tables with some thousands of columns have a kernel of their own, and `array` draws few."""
    return xp.cumulative_sum(laid_out((extent(1000), extent(20_000)), draw.choice(NUMERIC)), axis=0)


def matmul():
    dtype = draw.choice(NUMERIC)
    m, k, n = draw.sample([extent(100_000), extent(150), extent(150)], 3)
    if flip():
        m, k, n = draw.sample([draw.randint(20_000, 50_000), extent(70), extent(70)], 3)
    batch = (extent(5),) if draw.random() < 0.2 else ()
    return laid_out((*batch, m, k), dtype) @ laid_out((*batch, k, n), dtype)


def matrices(square):
    n = extent(300)
    m = n if square else extent(5000)
    return laid_out((extent(max(min(2_000_000 // (m * n), 300), 1)), m, n), draw.choice(FLOATING))


ON_ARRAYS = [
    (REAL, lambda x: xp.sort(x, axis=axis_of(x), descending=flip())),
    (REAL, lambda x: xp.argsort(x, axis=axis_of(x), descending=flip())),
    (REAL, lambda x: xp.searchsorted(laid_out((extent(1000),), x.dtype), x)),
    (REAL[2:], lambda x: xp.isin(x, array([x.dtype]))),
    (EVERY, xp.unique_all),
    (EVERY, xp.unique_counts),
    (EVERY, xp.unique_inverse),
    (EVERY, xp.unique_values),
    (EVERY, xp.nonzero),
    (EVERY, mask),
    (EVERY, take_along),
    (EVERY, scatter),
    (EVERY, lambda x: xp.take(x, indices(extent(20)), axis=axis_of(x))),
    (EVERY, lambda x: x[(indices(extent(10_000)),) * x.ndim]),
    (EVERY, lambda x: xp.repeat(x, indices(x.shape[0]), axis=0)),
    (NUMERIC, lambda x: xp.cumulative_sum(x, axis=axis_of(x), include_initial=flip())),
    (NUMERIC, lambda x: xp.cumulative_prod(x, axis=axis_of(x))),
    (FLOATS, xp.fft.rfftn),
    (FLOATING[2:], lambda x: xp.fft.irfft(x, n=2 * x.shape[-1])),
]
ON_SQUARES = [xp.linalg.cholesky, xp.linalg.inv, xp.linalg.slogdet, xp.linalg.eigh, xp.linalg.eig]
ON_MATRICES = [xp.linalg.qr, xp.linalg.svd, xp.linalg.svdvals, xp.linalg.pinv]
CALLS = [
    *[lambda dtypes=dtypes, call=call: call(array(dtypes)) for dtypes, call in ON_ARRAYS],
    *[lambda call=call: call(matrices(square=True)) for call in ON_SQUARES],
    *[lambda call=call: call(matrices(square=False)) for call in ON_MATRICES],
    *[matmul] * 3,
    scan_table,
]


def main():
    draw.seed(int(sys.argv[1]))
    backend = get_backend("cuda")
    module, awaited = backend.load(b"\x7fELF"), set()

    def find_programs(wanted, wait):
        variants = {source for source in wanted if not isinstance(source, str)}
        if wait:
            awaited.update(variants)
        return {source: module for source in wanted if wait or source not in variants}

    def download(target, source):
        is_mask = target.dtype.kind == "b" or target.dtype == xp.uint8
        target[...] = 0 if is_mask and draw.random() < 0.9 else 1
        if target.ndim == 2 and len(target) == 3 and target.dtype.kind == "u":  # a range of values
            target[...] = 0
            target[0] = ~target[0] - draw.choice((0, 100))
            target[1] = ~target[1] if flip() else 110

    def load_library(name):
        raise DeviceError(name)

    backend._find_programs, backend.download = find_programs, download
    backend.load_library = load_library
    backend.get(Sorts).cub = CubSort(backend, lambda *arguments: 1)
    for call in CALLS * ROUNDS:
        with contextlib.suppress(DeviceError, MemoryError, xp.extensions.LinAlgError):
            call()
            xp.extensions.synchronize()
    base_set = {backend._unit_of(source)[2] for source in backend.base_set()}
    files = {source.path for source in backend.base_set() if not isinstance(source, str)}
    outside = [source for source in awaited if backend._unit_of(source)[2] not in base_set]
    report = {
        "outside": [f"{source.path} {dict(source.defines)}" for source in outside],
        "unused files": sorted(files - {COURIER.path} - {source.path for source in awaited}),
        "share": len(awaited) / len(base_set),
    }
    json.dump(report, sys.stdout, indent=1)


if __name__ == "__main__":
    main()
