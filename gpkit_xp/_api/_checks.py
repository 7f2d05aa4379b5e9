"""Argument checks that several chapters share. Every call makes some, so they are in the core."""

from .._core.checks import (
    as_tuple,
    common_backend,
    refuse_complex_to_real,
    refuse_masked,
    require_array,
    require_axes,
    require_dtype,
    require_int,
    require_ints,
    require_shape,
)

__all__ = [
    "as_tuple", "common_backend", "refuse_complex_to_real", "refuse_masked", "require_array",
    "require_axes", "require_dtype", "require_int", "require_ints", "require_shape",
]  # fmt: skip
