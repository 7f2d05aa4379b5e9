"""What to tell someone who asks the strict face for one of NumPy's names.

The lists are written out, because asking `gpkit_xp.numpy` would load it. Tests keep them whole.
"""

# How the standard spells a name of each of NumPy's modules.
_SPELLINGS = {
    "gpkit_xp": {
        "absolute": "abs", "amax": "max", "amin": "min", "arccos": "acos", "arccosh": "acosh",
        "arcsin": "asin", "arcsinh": "asinh", "arctan": "atan", "arctan2": "atan2",
        "arctanh": "atanh", "around": "round", "array": "asarray", "bitwise_not": "bitwise_invert",
        "bool_": "bool", "concatenate": "concat", "conjugate": "conj", "cross": "linalg.cross",
        "cumprod": "cumulative_prod", "cumsum": "cumulative_sum", "diagonal": "linalg.diagonal",
        "dot": "matmul", "double": "float64", "fabs": "abs", "identity": "eye", "int_": "int64",
        "invert": "bitwise_invert", "left_shift": "bitwise_left_shift", "mod": "remainder",
        "outer": "linalg.outer", "power": "pow", "right_shift": "bitwise_right_shift",
        "rint": "round", "trace": "linalg.trace", "transpose": "permute_dims",
        "true_divide": "divide", "unique": "unique_values",
    },
    "gpkit_xp.linalg": {"norm": "linalg.vector_norm or xp.linalg.matrix_norm"},
    "gpkit_xp.fft": {
        "fft2": "fft.fftn", "ifft2": "fft.ifftn", "irfft2": "fft.irfftn", "rfft2": "fft.rfftn",
    },
}  # fmt: skip

# The other names that only the modules of `gpkit_xp.numpy` have.
_OTHER_NAMES = {
    "gpkit_xp": """
        False_ True_ allclose angle append apply_along_axis argpartition argwhere array2string
        array_equal array_equiv array_split array_str asanyarray asarray_chkfinite ascontiguousarray
        asfortranarray atleast_1d atleast_2d atleast_3d average bartlett base_repr binary_repr
        bincount bitwise_count blackman block byte c_ cbrt cdouble choose column_stack
        complexfloating compress convolve copy copyto corrcoef correlate cov csingle deg2rad degrees
        delete diag diag_indices diag_indices_from diagflat digitize divmod dsplit dstack dtype
        ediff1d einsum einsum_path errstate euler_gamma exceptions exp2 extract fill_diagonal fix
        flatnonzero fliplr flipud float16 float_power floating fmax fmin fmod
        format_float_positional format_float_scientific frexp frombuffer fromfile fromfunction
        fromiter gcd generic genfromtxt geomspace get_printoptions geterr gradient half hamming
        hanning heaviside histogram histogram2d histogram_bin_edges histogramdd hsplit hstack
        index_exp indices inexact inner insert intc integer interp intersect1d intp isclose
        iscomplex iscomplexobj isneginf isposinf isreal isrealobj isscalar issubdtype iterable ix_
        kaiser kron lcm ldexp lexsort lib load loadtxt logaddexp2 logspace long longlong
        mask_indices matvec may_share_memory median mgrid modf nan_to_num nanargmax nanargmin
        nancumprod nancumsum nanmax nanmean nanmedian nanmin nanpercentile nanprod nanquantile
        nanstd nansum nanvar ndarray ndenumerate ndim ndindex number ogrid packbits pad partition
        percentile piecewise place poly poly1d polyadd polyder polydiv polyfit polyint polymul
        polysub polyval printoptions promote_types ptp put put_along_axis putmask quantile r_
        rad2deg radians random ravel ravel_multi_index real_if_close resize rollaxis roots rot90 s_
        save savetxt savez savez_compressed select set_printoptions setdiff1d seterr setxor1d shape
        shares_memory short signedinteger sinc single size sort_complex spacing split swapaxes
        testing top_k trapezoid tri tril_indices tril_indices_from trim_zeros triu_indices
        triu_indices_from typing ubyte ufunc uint uintc uintp ulong ulonglong union1d unpackbits
        unravel_index unsignedinteger unwrap ushort vander vdot vecmat vectorize vsplit vstack
    """,
    "gpkit_xp.linalg": "LinAlgError cond lstsq multi_dot tensorinv tensorsolve",
    "gpkit_xp.fft": "",
}

# The attributes of `ndarray`, by how the standard does without them.
_FUNCTIONS = """
    all any argmax argmin argsort astype clip conj imag max mean min nonzero prod real repeat
    reshape round searchsorted sort squeeze std sum take var
"""
_EXPRESSIONS = {
    "copy": "xp.asarray(x, copy=True)", "fill": "x[...] = value", "flatten": "xp.reshape(x, (-1,))",
    "get": 'numpy.from_dlpack(x, device="cpu")', "item": "int(x) or float(x)",
    "ravel": "xp.reshape(x, (-1,))",
}  # fmt: skip
_RENAMED = "conjugate cumprod cumsum diagonal dot trace transpose"
_OTHER_ATTRIBUTES = """
    argpartition choose compress flags flat is_integer itemsize nbytes partition put setflags
    strides swapaxes tobytes tofile tolist view
"""

_NAMES = {module: frozenset(names.split()) for module, names in _OTHER_NAMES.items()}
_ATTRIBUTES = {
    **dict.fromkeys(_OTHER_ATTRIBUTES.split(), ""),
    **{name: f"xp.{name}" for name in _FUNCTIONS.split()},
    **{name: f"xp.{_SPELLINGS['gpkit_xp'][name]}" for name in _RENAMED.split()},
    **_EXPRESSIONS,
}


def missing_name(module: str, name: str) -> AttributeError:
    """Return the error for a name that one of the strict modules lacks."""
    message = f"module {module!r} has no attribute {name!r}"
    lenient = module.replace("gpkit_xp", "gpkit_xp.numpy")
    if name in _SPELLINGS[module]:
        message += f"; the standard spells it xp.{_SPELLINGS[module][name]}, and {lenient} has it"
    elif name in _NAMES[module]:
        message += f"; it is not in the standard, but {lenient} has it"
    elif name == "numpy" and module == "gpkit_xp":
        message += "; import gpkit_xp.numpy first"
    return AttributeError(message)


def advise(name: str) -> str:
    """Return what to do without the attribute `name` of NumPy's arrays, or "" if it is none."""
    if name not in _ATTRIBUTES:
        return ""
    standard = f"the standard spells it {_ATTRIBUTES[name]}, and " if _ATTRIBUTES[name] else ""
    return f"{standard}gpkit_xp.numpy.asarray(x) gives an array that has it"
