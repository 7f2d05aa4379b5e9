"""The calls of `special`: the arguments that SciPy passes, refusals, fusion and both faces."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.special
from helpers import counter, dev, fusion, host, same
from processes import run
from special_cases import COMPLEX, row

import gpkit_xp as xp
import gpkit_xp.numpy as gnp
from gpkit_xp import special

ext = xp.extensions
# On opencl each function and dtype is a build.
every_function = pytest.mark.devices("cpu", "cuda")


def promoted(operands):
    """Return `operands` in SciPy's dtype for them. Before 1.18 it widened some mixed ones."""
    arrays = [x for x in operands if isinstance(x, np.ndarray)]
    own = [x.dtype if isinstance(x, np.ndarray) else np.result_type(*arrays, x) for x in operands]
    dtype = np.result_type(*[np.promote_types(one, np.float32) for one in own])
    return [np.asarray(x, dtype) for x in operands]


def agrees(name, *operands):
    """SciPy's function gives for our arrays what it gives for NumPy's, and copies nothing."""
    function = getattr(scipy.special, name)
    ours = [dev(x) if isinstance(x, np.ndarray) else x for x in operands]
    with ext.explain() as report:
        got = function(*ours)
        ext.evaluate(got)
    assert not report.transfers
    want = np.asarray(function(*promoted(operands)))
    tolerance = 200 * np.finfo(want.dtype).eps
    np.testing.assert_allclose(host(got), want, tolerance, tolerance, strict=True, err_msg=name)


@every_function
@pytest.mark.parametrize("name", special.__all__)
def test_scipy_finds_the_function(device, name):
    rng, arity = np.random.default_rng(0), row(name).arity
    shapes = [(5,), (3, 1), (2, 1, 1)][:arity]
    agrees(name, *[rng.uniform(0.1, 0.9, shape) for shape in shapes])
    agrees(name, *[3, 2.5, rng.uniform(0.1, 0.9, 5).astype(np.float32)][-arity:])
    agrees(name, *[rng.integers(1, 9, shape) for shape in shapes])
    if name in COMPLEX:
        agrees(name, *[rng.normal(size=shape) + 1j * rng.normal(size=shape) for shape in shapes])


def test_scalars_and_integers_on_every_device(device):
    agrees("chdtrc", 3, np.array([0.5, 7.8], np.float32))
    agrees("xlogy", np.array([0, 2]), 1 + 2j)


@pytest.mark.devices("cpu")
def test_dtypes_promote_as_scipys_do(device):
    names = ("bool", "int8", "uint16", "int32", "uint64", "float32", "float64", "complex64")
    arrays = [np.ones(2, name) for name in names]
    for x, other in itertools.product(arrays, [*arrays, True, 2, 2.5, 2j]):
        agrees("xlogy", x, other)
        agrees("xlogy", other, x)
    agrees("erf", np.ones((0, 3), np.int16))
    agrees("gammaln", np.array(7))


@pytest.mark.devices("cpu")
def test_numpys_scalars_count_as_pythons(device):
    x = dev([1.0, 4.0], np.float32)
    same(special.fdtrc(np.int64(3), np.float64(7), x), host(special.fdtrc(3, 7.0, x)))


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_16_bit_floats_round_the_float32_result(device, name):
    dtype = getattr(ext, name)
    values = np.linspace(-4, 4, 257).astype(dtype)
    x, wide = dev(values), dev(values, np.float32)
    # As a float16, so many degrees of freedom would be infinite.
    expected = host(special.fdtrc(3, 70_001, wide)).astype(dtype)
    same(xp.astype(special.fdtrc(3, 70_001, x), xp.float32), expected, np.float32)
    same(special.erf(x), host(special.erf(wide)).astype(dtype))


@pytest.mark.devices("opencl", "cuda")
def test_functions_fuse_and_keep_their_bits(device):
    def program(x):
        return special.xlogy(special.ndtr(x), 2 * special.i0e(x)) - special.gammaln(x)

    x = dev(np.linspace(-5, 5, 1001), np.float32)
    with fusion("force"):
        before = counter("launches")
        fused = program(x)
        ext.evaluate(fused)
        assert counter("launches") == before + 1
    with fusion("0"):
        same(program(x), host(fused))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: special.erf(0.5), TypeError, "erf: one operand must be a gpkit_xp array"),
        (lambda x: special.xlogy(x, [1.0]), TypeError, "xlogy: .* got list"),
        (lambda x: special.xlogy(np.ones(3), x), TypeError, "xlogy: .* got ndarray"),
        (lambda x: special.gammaln(x * 1j), TypeError, "gammaln: x .* got complex128"),
        (lambda x: special.stdtr(1j, x), TypeError, "stdtr: each operand .* real"),
        (lambda x: special.erf(xp.astype(x, ext.float8_e5m2)), TypeError, "erf: .* float8_e5m2"),
        (lambda x: special.betaln(x, x[1:]), ValueError, "betaln: .*broadcast"),
    ],
)
def test_refusals(device, call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call(dev([1.0, 2.0, 3.0]))


@pytest.mark.devices("cpu")
def test_the_result_has_the_kind_of_the_operands(device):
    strict, lenient = dev([1.0, 2.0]), gnp.asarray([1.0, 2.0])
    assert type(special.erf(strict)) is type(special.xlogy(strict, 2)) is type(strict)
    for result in (special.erf(lenient), special.j0(lenient > 1), special.xlogy(strict, lenient)):
        assert type(result) is gnp.ndarray


@pytest.mark.devices("cpu")
def test_the_numpy_face_takes_what_numpy_does(device):
    assert gnp.special.__all__ == special.__all__
    assert all(getattr(gnp.special, name).__name__ == name for name in special.__all__)
    assert pickle.loads(pickle.dumps(gnp.special.erf)) is gnp.special.erf
    same(gnp.special.erf(0.5), scipy.special.erf(0.5))
    same(gnp.special.chdtrc([1, 2], np.array([[3.0]])), scipy.special.chdtrc([1, 2], [[3.0]]))
    out = gnp.empty(2)
    assert scipy.special.expit(gnp.asarray([0, np.inf]), out=out) is out
    same(out, [0.5, 1.0])


def test_nothing_is_loaded_before_its_first_use():
    run("""
        from gpkit_xp._compiler import render, sources
        paths, read = [], sources.read
        sources.read = lambda path: paths.append(path) or read(path)
        for name in ("sin", "pow", "gelu"):
            render.render_op("f", name, xp.float32)
        assert paths and not any("special" in path for path in paths), paths
        assert not {"gpkit_xp.special", "gpkit_xp.extensions._special", "scipy"} & set(sys.modules)
        assert "gamma" not in render.render_op("f", "ndtr", xp.float32)
    """)


def test_strict_hides_the_name():
    code = """
        import gpkit_xp.numpy as gnp, pytest
        assert float(gnp.special.erf(gnp.asarray(0.0, device="cpu"))) == 0
        assert not hasattr(xp, "special")
        with pytest.raises(ImportError, match="GPKIT_STRICT=1 refuses"):
            import gpkit_xp.special
    """
    run(code, GPKIT_STRICT="1")


def test_without_scipy_the_cpu_names_the_extra_and_keeps_the_gelu_exact():
    run("""
        import pytest
        sys.modules["scipy"] = None
        x = xp.asarray([1.0], device="cpu")
        with pytest.raises(ImportError, match=r"^psi: .*gpkit-xp\\[special\\]"):
            xp.special.psi(x)
        assert abs(float(E.gelu(x, approximate="none")[0]) - 0.8413447460685429) < 1e-15
    """)
