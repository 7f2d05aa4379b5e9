"""The dtypes, their categories and the standard's promotion rules.

A dtype is NumPy's dtype object. Inside the core it is a *code*: its position in `NAMES`.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

NAMES = (
    "bool",
    "int8", "int16", "int32", "int64",
    "uint8", "uint16", "uint32", "uint64",
    "float32", "float64", "complex64", "complex128",
    "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2",
)  # fmt: skip
ITEMSIZES = (1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16, 2, 2, 1, 1)
# The typedefs of csrc/portable/prelude.h.
C_TYPES = (
    "b8", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
    "f32", "f64", "c64", "c128", "f16", "bf16", "e4m3", "e5m2",
)  # fmt: skip

STANDARD: tuple[DType, ...] = tuple(np.dtype(name) for name in NAMES[:13])
bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64 = STANDARD[:9]
float32, float64, complex64, complex128 = STANDARD[9:]
float16: DType = np.dtype("float16")

_codes: dict[DType, int] = {dtype: code for code, dtype in enumerate((*STANDARD, float16))}
_dtypes: dict[int, DType] = {code: dtype for dtype, code in _codes.items()}


def from_code(code: int) -> DType:
    """Return the dtype with this code. bfloat16 and the FP8 types import ml_dtypes."""
    if code not in _dtypes:
        try:
            import ml_dtypes
        except ImportError as error:
            raise ImportError(
                f"the dtype {NAMES[code]} needs the ml_dtypes package: pip install ml_dtypes"
            ) from error
        _dtypes[code] = np.dtype(getattr(ml_dtypes, NAMES[code]))
        _codes[_dtypes[code]] = code
    return _dtypes[code]


def from_name(name: str) -> DType:
    """Return the dtype called `name`, one of `NAMES`."""
    return from_code(NAMES.index(name))


def code_of(dtype: object) -> int:
    """Return the code of `dtype`, or -1 if it is not one of our dtype objects."""
    if not isinstance(dtype, np.dtype):
        return -1
    code = _codes.get(dtype, -1)
    if code < 0 and dtype.name in NAMES[14:] and dtype == from_name(dtype.name):
        return _codes[dtype]
    return code


def c_type(dtype: DType) -> str:
    """Return the name of the C type that stores `dtype` in kernels."""
    return C_TYPES[code_of(dtype)]


class Category(NamedTuple):
    """A set of dtypes, as a bit per code, with the words that errors use for it."""

    label: str
    mask: int

    def __contains__(self, dtype: object) -> bool:
        code = code_of(dtype)
        return code >= 0 and self.mask >> code & 1 == 1


def _codes_between(first: str, last: str) -> int:
    return (2 << NAMES.index(last)) - (1 << NAMES.index(first))


BOOLEAN = Category("boolean", 1)
SIGNED = Category("signed integer", _codes_between("int8", "int64"))
UNSIGNED = Category("unsigned integer", _codes_between("uint8", "uint64"))
HALF = Category("16-bit floating-point", _codes_between("float16", "bfloat16"))
FP8 = Category("8-bit floating-point", _codes_between("float8_e4m3fn", "float8_e5m2"))
COMPLEX = Category("complex floating-point", _codes_between("complex64", "complex128"))
REAL_FLOATING = Category("real floating-point", _codes_between("float32", "float64") | HALF.mask)
INTEGER = Category("integer", SIGNED.mask | UNSIGNED.mask)
INTEGER_OR_BOOLEAN = Category("integer or boolean", INTEGER.mask | BOOLEAN.mask)
FLOATING = Category("floating-point", REAL_FLOATING.mask | COMPLEX.mask)
REAL = Category("real-valued", INTEGER.mask | REAL_FLOATING.mask)
NUMERIC = Category("numeric", INTEGER.mask | FLOATING.mask)
ALL = Category("boolean or numeric", NUMERIC.mask | BOOLEAN.mask)
STORABLE = Category("supported", ALL.mask | FP8.mask)
DOUBLE = Category("double-precision", 1 << NAMES.index("float64") | 1 << NAMES.index("complex128"))


def _promote_codes(a: int, b: int) -> int:
    both = 1 << a | 1 << b
    if a == b:
        return a
    if not both & ~FLOATING.mask:
        a, b = (_codes[float32] if HALF.mask >> code & 1 else code for code in (a, b))
    elif both & ~INTEGER.mask or (both & SIGNED.mask and _codes[uint64] in (a, b)):
        return -1
    return _codes[np.promote_types(STANDARD[a], STANDARD[b])]


# PROMOTION[a][b] is the code of the result, or -1 where the standard defines none.
PROMOTION = tuple(tuple(_promote_codes(a, b) for b in range(len(NAMES))) for a in range(len(NAMES)))


def promote(name: str, a: DType, b: DType) -> DType:
    """Return the dtype that `a` and `b` promote to, or raise on behalf of function `name`."""
    code = PROMOTION[code_of(a)][code_of(b)]
    if code < 0:
        raise TypeError(
            f"{name}: the standard defines no promotion between {a} and {b}; "
            "convert one operand with xp.astype(x, dtype)"
        )
    return from_code(code)


def real_of(dtype: DType) -> DType:
    """Return the dtype of the components of a complex `dtype`; any other is returned as it is."""
    return {complex64: float32, complex128: float64}.get(dtype, dtype)


def complex_of(dtype: DType) -> DType:
    """Return the complex dtype with the precision of the floating-point `dtype`."""
    return complex128 if dtype in DOUBLE else complex64


def require_category(name: str, dtype: DType, category: Category, argument: str = "x") -> None:
    """Raise on behalf of function `name` unless `dtype` is in `category`."""
    if dtype not in category:
        article = "an" if category.label[0] in "aeiou8" else "a"
        cure = "convert it with xp.astype(x, dtype)"
        if dtype in COMPLEX and bool_ not in category:  # astype makes nothing else of it
            cure = "choose a part with xp.real or xp.imag first"
        raise TypeError(
            f"{name}: {argument} must have {article} {category.label} dtype, got {dtype}; {cure}"
        )
