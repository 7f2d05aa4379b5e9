"""The kernels of the special functions: against mpmath, and at special values against SciPy.

All the functions of a dtype share one kernel. On `cpu` the functions are SciPy's own.
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.special
from batched import kernel_source, program_source
from special_cases import (
    COMPLEX,
    DTYPES,
    REAL,
    cases_for,
    evaluate,
    expression,
    row,
    worst_error,
    worst_errors,
)

import gpkit_xp as xp
from gpkit_xp._backends.cuda.compiler import compile_cubin

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
on_gpu = pytest.mark.devices("opencl", "cuda")

INF, NAN = np.inf, np.nan
COUNT = 5 * int(os.environ.get("GPKIT_TEST_EXAMPLES", "20"))
MANUAL = (Path(__file__).parents[2] / "docs" / "special.md").read_text()
# The manual's figures are one device's. Another's own erfc, lgamma or log may add this much.
ALLOWANCE = 8


def stated_error(name, dtype):
    table = MANUAL.split("### Complex numbers")[dtype.kind == "c"]
    label = 'gelu(x, approximate="none")' if name == "gelu_exact" else name
    (cells,) = re.findall(rf"^\| `{re.escape(label)}` \| ([\d.]+) \| ([\d.]+) \|", table, re.M)
    return float(cells[np.finfo(dtype).bits == 64])


def too_large(errors, dtype):
    return {
        name: found
        for name, found in errors.items()
        if not found[0] <= stated_error(name, dtype) + ALLOWANCE
    }


def grid(values, dtype, count=3):
    return [x.ravel() for x in np.meshgrid(*[np.array(values, dtype)] * count)]


def test_every_function_has_cases():
    assert set(REAL) == {*xp.special.__all__, "gelu_exact"}
    assert set(COMPLEX) == {name for name in REAL if row(name).complex}


@on_gpu
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_accuracy_over_the_whole_range(device, dtype):
    assert not too_large(worst_errors(device, dtype, COUNT), dtype)


def borders(dtype):
    """Operands at which a function changes its method."""
    limits = np.finfo(dtype)
    eps, largest = float(limits.eps), np.floor(np.log(float(limits.max)))
    gamma = [(1, 1), (0.3, 1), (1, 3), (100, 100), (100, 90), (100, 145.5), (100, 65.1), (30, 30)]
    beta = [
        (1, 2, 0.25), (0.5, 0.5, 0.5), (0.5, 7.5, 0.125), (7.5, 0.5, 0.875), (0.25, 10, 0.01),
        (100, 100, 0.5), (100, 300, 0.26), (300, 100, 0.77), (100, 100, 0.3614), (20, 60, 0.25),
    ]  # fmt: skip
    return {
        **{name: [(2,)] for name in ("erfcx", "gammaln")},
        "erfinv": [(0.5,), (eps**0.5,)],
        "ndtri": [(0.25,), (0.75,)],
        "kl_div": [(1, 3), (3, 1)],
        "exprel": [(eps,), (largest,)],
        "boxcox": [(np.e, 6), (np.e, eps), (1e10, largest / 22.95)],
        "psi": [(-(eps**0.5),), (-2.5,)],
        "betaln": [(1, 1), (0.5, 0.5), (0.5, 1), (1, 5)],
        **dict.fromkeys(("gammainc", "gammaincc"), gamma),
        **dict.fromkeys(("betainc", "betaincc"), beta),
        "fdtrc": [(4, 4e6 / eps, 2), (4e6 / eps, 4, 2), (6, 6, 1)],
        "stdtr": [(1e6 / eps, -9), (1, -(float(limits.max) ** 0.5))],
        "stdtrit": [(1e6 / eps, 1e-9), (3, 0.25), (3, 0.75)],
        **{name: [(12,)] for name in ("i0", "i0e", "i1", "i1e")},
        **{name: [(6,), (eps**0.5,)] for name in ("j0", "j1")},
    }


@on_gpu
@pytest.mark.parametrize("dtype", DTYPES[:2], ids=str)
def test_both_sides_of_each_border(device, dtype):
    operands = {}
    for name, points in borders(dtype).items():
        steps = np.concatenate([np.eye(len(points[0])), -np.eye(len(points[0]))]) / 256
        moved = [np.multiply(point, 1 + step) for point in points for step in (0, *steps)]
        operands[name] = list(np.resize(moved, (70, len(points[0]))).T.astype(dtype))
    results = evaluate(device, dtype, operands)
    errors = {name: worst_error(name, results[name], operands[name]) for name in operands}
    assert not too_large(errors, dtype)


@on_gpu
@pytest.mark.parametrize("dtype", DTYPES[:2], ids=str)
def test_special_values_are_scipys(device, dtype):
    columns = grid([-INF, -(2**32), -3, -1, -0.5, -0.0, 0, 0.25, 0.5, 1, 2, 3, INF, NAN], dtype)
    results = evaluate(device, dtype, dict.fromkeys(REAL, columns))
    for name in xp.special.__all__:
        operands = np.array(columns[: row(name).arity], np.float64)
        want = getattr(scipy.special, name)(*operands)
        if name == "betaln":  # SciPy lets a pole hide a NaN
            want[np.isnan(operands).any(axis=0)] = NAN
        if name == "stdtrit":  # SciPy gives inf at both ends
            want[(operands[0] > 0) & (operands[1] == 0)] = -INF
        if name in ("j0", "j1"):  # SciPy's phase is rounded
            want[operands[0] == -(2**32)] = scipy.special.jv(int(name[1]), -(2.0**32))
        tolerance = 64 * np.finfo(dtype).eps
        np.testing.assert_allclose(results[name], want, tolerance, tolerance, err_msg=name)


@on_gpu
@pytest.mark.parametrize("dtype", DTYPES[2:], ids=str)
def test_the_real_axis_has_the_real_functions(device, dtype):
    x = np.array([-INF, -30, -2.5, 0.5, 3, 30, INF, NAN], np.finfo(dtype).dtype)
    names = [name for name in COMPLEX if row(name).arity == 1]
    results = evaluate(device, dtype, {name: [x.astype(dtype)] for name in names})
    real = evaluate(device, x.dtype, {name: [x] for name in names})
    for name in names:
        at = np.isfinite(x) if name in ("gamma", "psi") else slice(None)
        np.testing.assert_array_equal(results[name][at].real, real[name][at], name)
        assert not results[name][at].imag[np.isfinite(real[name][at])].any()


@on_gpu
@pytest.mark.parametrize("dtype", DTYPES[:2], ids=str)
def test_a_probability_stays_one_for_any_parameters(device, dtype):
    limits = np.finfo(dtype)
    sizes = [*np.geomspace(float(limits.tiny), float(limits.max) / 2, 36), 0.5, 1, 100, limits.max]
    a, b, x = grid(sizes, dtype)
    pairs = {
        ("gammainc", "gammaincc"): [a, b],
        ("betainc", "betaincc"): [a, b, x / (1 + x)],
        ("fdtr", "fdtrc"): [a, b, x],
    }
    results = evaluate(device, dtype, {name: pairs[names] for names in pairs for name in names})
    for names in pairs:
        tails = np.array([results[name] for name in names])
        assert tails.min() >= 0 and tails.max() <= 1, names
        np.testing.assert_allclose(tails.sum(axis=0), 1, 4 * limits.eps, err_msg=names[0])


def test_every_function_compiles_for_cuda():
    kernels = [kernel_source(f"on_{t}", expression(t, list(cases_for(t)))) for t in DTYPES]
    assert compile_cubin(program_source(kernels)).startswith(b"\x7fELF")
