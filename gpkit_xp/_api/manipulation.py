"""The manipulation functions that return views. Those that copy are in `joining`."""

from .._core import Array, reshape, unwrap, wrap
from .._spec import shapes as _shapes
from .._spec.shapes import normalize_axes, normalize_axis
from ._checks import as_tuple, common_backend, require_array, require_ints, require_shape

__all__ = [
    "broadcast_arrays", "broadcast_shapes", "broadcast_to", "expand_dims", "flip", "moveaxis",
    "permute_dims", "reshape", "squeeze", "unstack",
]  # fmt: skip


def _given_axes(name: str, axis: object, ndim: int) -> tuple[int, ...]:
    """Normalize an axis or a tuple of axes where None does not stand for all of them."""
    if axis is None:
        raise TypeError(f"{name}: an axis must be an integer or a tuple of integers, got None")
    return normalize_axes(name, as_tuple(name, axis, "axes"), ndim)


def broadcast_view(name: str, x: Array, shape: tuple[int, ...]) -> Array:
    """Return a read-only view of `x` with `shape`, on behalf of function `name`."""
    shape = require_shape(name, shape, x.dtype.itemsize)
    trailing = zip(reversed(x.shape), reversed(shape), strict=False)
    if x.ndim > len(shape) or any(have not in (1, want) for have, want in trailing):
        raise ValueError(f"{name}: shape {x.shape} does not broadcast to {shape}")
    view = unwrap(x).broadcast(shape)
    return wrap(view.strided(shape, view.strides, readonly=True))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Return the arrays with one shape. Those that had to grow are read-only views."""
    for x in arrays:
        require_array("broadcast_arrays", x, argument="each argument")
    if arrays:
        common_backend("broadcast_arrays", *arrays)
    shape = _shapes.broadcast_shapes("broadcast_arrays", *[x.shape for x in arrays])
    return tuple(
        [x if x.shape == shape else broadcast_view("broadcast_arrays", x, shape) for x in arrays]
    )


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that arrays of these shapes broadcast to.

    >>> xp.broadcast_shapes((5, 1), (3,))
    (5, 3)
    """
    checked = [require_shape("broadcast_shapes", shape) for shape in shapes]
    return _shapes.broadcast_shapes("broadcast_shapes", *checked)


def broadcast_to(x: Array, /, shape: tuple[int, ...]) -> Array:
    """Return a read-only view of `x` that repeats it to fill `shape`."""
    require_array("broadcast_to", x)
    return broadcast_view("broadcast_to", x, shape)


def expand_dims(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Return a view of `x` with new axes of size 1. `axis` gives their places in the result.

    >>> xp.expand_dims(xp.ones((2, 3)), axis=(0, -1)).shape
    (1, 2, 3, 1)
    """
    require_array("expand_dims", x)
    axis = as_tuple("expand_dims", axis, "axes")
    ndim = x.ndim + (len(axis) if isinstance(axis, tuple) else 1)
    if ndim > _shapes.MAX_NDIM:
        raise ValueError(f"expand_dims: an array has at most {_shapes.MAX_NDIM} axes, got {ndim}")
    shape = list(x.shape)
    for place in sorted(_given_axes("expand_dims", axis, ndim)):
        shape.insert(place, 1)
    return wrap(unwrap(x).reshape(shape))


def flip(x: Array, /, *, axis: int | tuple[int, ...] | None = None) -> Array:
    """Return a view of `x` in reverse order along `axis`; by default, along every axis."""
    require_array("flip", x)
    axes = normalize_axes("flip", as_tuple("flip", axis, "axes"), x.ndim)
    view = unwrap(x)
    shape, strides, skip = view.shape, list(view.strides), 0
    for one in axes if view.size else ():
        skip += (shape[one] - 1) * strides[one]
        strides[one] = -strides[one]
    return wrap(view.strided(shape, strides, skip))


def moveaxis(
    x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> Array:
    """Return a view of `x` with axes `source` at `destination`; the others keep their order.

    >>> xp.moveaxis(xp.ones((2, 3, 4)), 0, -1).shape
    (3, 4, 2)
    """
    require_array("moveaxis", x)
    moved = _given_axes("moveaxis", source, x.ndim)
    places = _given_axes("moveaxis", destination, x.ndim)
    if len(moved) != len(places):
        raise ValueError(
            "moveaxis: source and destination must name equally many axes, "
            f"got {source} and {destination}"
        )
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return wrap(unwrap(x).permute(order))


def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    """Return a view of `x` whose axis `i` is axis `axes[i]` of `x`."""
    require_array("permute_dims", x)
    axes = require_ints("permute_dims", axes, "axes")
    if len(axes) != x.ndim:
        raise ValueError(f"permute_dims: axes must name each axis of shape {x.shape}, got {axes}")
    order = normalize_axes("permute_dims", axes, x.ndim)
    return wrap(unwrap(x).permute(order))


def squeeze(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Return a view of `x` without the given axes, which must have size 1."""
    require_array("squeeze", x)
    axes = _given_axes("squeeze", axis, x.ndim)
    shape = x.shape
    for one in axes:
        if shape[one] != 1:
            raise ValueError(f"squeeze: axis {one} must have size 1, got shape {shape}")
    return wrap(unwrap(x).reshape([n for one, n in enumerate(shape) if one not in axes]))


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Return a view of `x` for each position along `axis`, without that axis."""
    require_array("unstack", x)
    axis = normalize_axis("unstack", axis, x.ndim)
    view = unwrap(x)
    shape, strides = list(view.shape), list(view.strides)
    count, step = shape.pop(axis), strides.pop(axis)
    step = step if view.size else 0
    return tuple([wrap(view.strided(shape, strides, i * step)) for i in range(count)])
