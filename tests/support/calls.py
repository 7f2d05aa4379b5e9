"""One valid call of every function of the standard, for tests of what all of them must do."""

import inspect
from operator import attrgetter

import numpy as np
from conformance import compare, oracle, pair

# What array-api-strict adds to the standard.
ORACLE_ONLY = {
    "ArrayAPIStrictFlags", "Device", "get_array_api_strict_flags", "reset_array_api_strict_flags",
    "set_array_api_strict_flags", "__version__",
}  # fmt: skip
STANDARD = {
    "": set(oracle.__all__) - ORACLE_ONLY | {"linalg", "fft"},
    "linalg.": set(oracle.linalg.__all__) | {"eig", "eigvals"},  # which the oracle does not list
    "fft.": set(oracle.fft.__all__),
}
FUNCTIONS = sorted(
    prefix + name
    for prefix, names in STANDARD.items()
    for name in names
    if inspect.isfunction(attrgetter(prefix + name)(oracle))
)
# The others return objects of each library's own.
COMPARABLE = [n for n in FUNCTIONS if n not in ("finfo", "iinfo", "__array_namespace_info__")]

MATRIX = np.array([[0.75, 0.25, 0.125], [0.25, 0.5, 0.0625], [0.125, 0.0625, 0.875]], np.float32)


def arguments(name, make=pair):
    """The positional arguments for function `name`. `make` turns NumPy's arrays into pairs."""
    m, v, z = MATRIX, MATRIX[1], MATRIX * (1 + 2j)
    i, b = np.array([2, 0, 2], np.int32), np.array([True, False, True])
    groups = [
        ("empty ones zeros", (0, 2)),
        ("arange eye fft.fftfreq fft.rfftfreq", 4),
        ("full", (2,), 1.5),
        ("linspace", 0, 1, 5),
        ("empty_like", m[:0]),
        ("broadcast_shapes", (2, 1), (3,)),
        ("astype can_cast result_type", m, z.dtype),
        ("isdtype", i.dtype, "integral"),
        ("acosh", m + 1),
        ("imag conj fft.fft fft.ifft fft.fftn fft.ifftn fft.irfft fft.irfftn fft.hfft", z),
        ("bitwise_invert", i),
        ("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift isin", i, i),
        ("logical_not", b),
        ("logical_and logical_or logical_xor", b, b),
        ("where", b, m, v),
        ("cumulative_sum cumulative_prod meshgrid", v),
        ("take take_along_axis repeat", v, i),
        ("searchsorted", np.sort(m[0]), v),
        ("linalg.outer", v, v),
        ("concat stack", [m, m]),
        ("broadcast_arrays", m, v),
        ("broadcast_to", v, (2, 3)),
        ("reshape", m, (-1,)),
        ("permute_dims tile", m, (1, 0)),
        ("moveaxis", m, 0, 1),
        ("squeeze", m[:1], 0),
        ("expand_dims full_like roll linalg.matrix_power", m, 2),
    ]
    parameters = inspect.signature(attrgetter(name)(oracle)).parameters.values()
    matrices = [m for p in parameters if p.default is p.empty]

    def paired(value):
        if isinstance(value, list):
            return [paired(item) for item in value]
        return make(value) if isinstance(value, np.ndarray) else value

    return paired(next((args for names, *args in groups if name in names.split()), matrices))


def compare_call(name, args):
    """`compare`, with the signs and the orders that the standard leaves open taken out."""

    def call(xp, *args):
        result = attrgetter(name)(xp)(*args)
        if name in ("linalg.eigh", "linalg.qr", "linalg.svd"):
            return tuple(xp.abs(factor) for factor in result)
        if name in ("linalg.eig", "linalg.eigvals"):
            return xp.sort(xp.abs(result.eigenvalues if name == "linalg.eig" else result))
        return xp.sort(result) if name == "unique_values" else result

    return compare(call, *args, rtol=1e-4, atol=1e-5)
