"""The map and reduce kernels compile with NVRTC, which needs no GPU."""

import pytest

from gpkit_xp._backends import get_backend
from gpkit_xp._backends.cuda.compiler import compile_cubin
from gpkit_xp._compiler import maps, reductions, sources
from gpkit_xp._runtime.expression import Expression, Request, Step
from gpkit_xp._spec import dtypes, folds
from gpkit_xp._spec.ops import OP, TABLE


class Compiled(Exception):
    pass


class Hopper:
    """As much of a backend as planning needs, up to the first kernel."""

    group_size = 256
    compute_units = 132
    pool = get_backend("cpu").pool

    def kernel(self, path, name, preamble):
        source = sources.assemble(path, {"GK_THREADS": self.group_size}, preamble)
        raise Compiled(name, compile_cubin(source))


def check(planner, request, expected):
    with pytest.raises(Compiled) as caught:
        planner.plan(Hopper(), request, True)
    name, cubin = caught.value.args
    assert name == expected
    assert name.encode() in cubin


def matrix(dtype, shape):
    """A view of any size over one element. Nothing reads it."""
    return get_backend("cpu").empty((1,), dtype).broadcast(shape)


@pytest.mark.parametrize("name", ["int8", "bfloat16", "float32", "complex128"])
@pytest.mark.parametrize("transposed", [False, True])
def test_maps_compile(name, transposed):
    dtype = dtypes.from_name(name)
    out, a = (get_backend("cpu").empty((64, 64), dtype) for _ in range(2))
    step = Step(TABLE[OP["add"]], dtype, dtype, (0, 1))
    expression = Expression((dtype, dtype), (), (step,), (2,))
    inputs = [a, a.permute((1, 0)) if transposed else matrix(dtype, (64, 64))]
    request = Request(expression, (64, 64), [out], inputs, None, (), 0)
    check(maps, request, "gk_map_tiles" if transposed else "gk_map_kernel")


@pytest.mark.parametrize("fold", folds.TABLE, ids=lambda fold: fold.name)
@pytest.mark.parametrize(("axis", "rows"), [(0, 64), (1, 2**30)])
def test_reductions_compile(fold, axis, rows):
    truth = fold.result == folds.BOOL or fold.name == "count_nonzero"
    dtype = dtypes.bool_ if truth else dtypes.float32
    result = dtypes.int64 if fold.result == folds.INDEX else dtype
    x = get_backend("cpu").empty((64,), dtype).broadcast((rows, 64))
    expression = Expression((dtype,), (), (), (0,))
    request = Request(expression, x.shape, [matrix(result, (1,))], [x], fold, (axis,), 0)
    check(reductions, request, ("gk_reduce_columns", "gk_reduce_rows")[axis])
