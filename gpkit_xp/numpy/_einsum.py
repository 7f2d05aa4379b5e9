"""`einsum`: a plan that is made once for its subscripts and shapes, of sums and matrix products."""

import math
import string
from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._core import unwrap
from .._spec import dtypes
from ._arguments import DTypeLike, as_arrays, as_dtype, asarray, finish, ndarray, promoted_dtype
from ._ndarray import from_view

__all__ = ["einsum", "einsum_path"]

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_MOST_OPTIMIZED = 4  # operands; the best order of more takes too long to find

Axes = tuple[int, ...]
Shapes = tuple[tuple[int, ...], ...]


class _Pairing(NamedTuple):
    """How two operands become one: their sums, their views, a product, and then a sum or a view."""

    first_sum: Axes
    second_sum: Axes
    first_axes: Axes  # of the summed operand, in their new order; -1 makes one of length 1
    second_axes: Axes
    last_sum: Axes  # of an elementwise product
    matrices: Shapes  # or else the shapes of two stacks of matrices, and of the result
    letters: str  # of the result


class _Plan(NamedTuple):
    merged: list[list[Axes] | None]  # for each operand, the axes that each of its letters walks
    pairs: list[tuple[int, int, _Pairing]]  # each result is numbered after the operands
    last_sum: Axes
    last_axes: Axes


def _among(letters: str, others: str) -> str:
    return "".join(letter for letter in letters if letter in others)


def _without(letters: str, others: str) -> str:
    return "".join(letter for letter in letters if letter not in others)


def _split_arguments(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """Return the subscripts and the operands, from either way of calling `einsum`."""
    if len(arguments) < 2:
        raise ValueError("einsum: it needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]

    def spelled(axes: Any) -> str:
        if not all(axis is ... or 0 <= axis < len(_LETTERS) for axis in axes):
            raise ValueError(f"einsum: a subscript must lie from 0 to 51, got {axes}")
        return "".join("..." if axis is ... else _LETTERS[axis] for axis in axes)

    output = "->" + spelled(arguments[-1]) if len(arguments) % 2 else ""
    return ",".join(map(spelled, arguments[1::2])) + output, arguments[:-1:2]


def _parse(subscripts: str, shapes: Shapes) -> tuple[list[str], str]:
    """Return the letters of each operand and of the result, with spare ones for the ellipses."""
    given, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    for term in (*terms, output):
        if _without(term.replace("...", "", 1), _LETTERS):
            raise ValueError(f"einsum: subscripts are letters and one '...', got {term!r}")
    if len(terms) != len(shapes):
        raise ValueError(f"einsum: {subscripts!r} is for {len(terms)} operands, got {len(shapes)}")
    spare, inputs, widest = _without(_LETTERS, subscripts), [], 0
    for term, shape in zip(terms, shapes, strict=True):
        hidden = max(len(shape) - len(term) + 3, 0) if "..." in term else 0
        inputs.append(term.replace("...", spare[:hidden][::-1]))
        widest = max(widest, hidden)
        if len(inputs[-1]) != len(shape):
            raise ValueError(f"einsum: subscripts {term!r} do not fit shape {shape}")
    if not arrow:
        counts = Counter(_among(given, _LETTERS))
        output = "..." + "".join(sorted(letter for letter, n in counts.items() if n == 1))
    if widest and "..." not in output:
        raise ValueError(f"einsum: the result of {subscripts!r} needs '...' for the broadcast axes")
    output = output.replace("...", spare[:widest][::-1])
    if len(set(output)) < len(output) or _without(output, "".join(inputs)):
        raise ValueError(
            f"einsum: each letter of the result must be an operand's, once: {output!r}"
        )
    return inputs, output


def _stand_ins(shapes: Shapes) -> list[Any]:
    return [np.broadcast_to(0.0, shape) for shape in shapes]


def _sizes(subscripts: str, inputs: list[str], shapes: Shapes) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for letters, shape in zip(inputs, shapes, strict=True):
        own = dict(zip(letters, shape, strict=True))
        for letter, n in zip(letters, shape, strict=True):
            known = sizes.get(letter, 1)
            if n != own[letter] or (n != known and 1 not in (n, known)):
                raise ValueError(
                    f"einsum: shapes {shapes} do not agree on an axis of {subscripts!r}"
                )
            sizes[letter] = known if n == 1 else n
    return sizes


def _path(inputs: list[str], output: str, shapes: Shapes) -> list[tuple[int, ...]]:
    """Return the order of contraction, as `numpy.einsum_path` gives it."""
    if len(shapes) <= 2:
        return [tuple(range(len(shapes)))]
    search = ("optimal" if len(shapes) <= _MOST_OPTIMIZED else "greedy", 2**62)
    explicit = f"{','.join(inputs)}->{output}"
    return np.einsum_path(explicit, *_stand_ins(shapes), optimize=search)[0][1:]


def _axes_without(letters: str, kept: str) -> Axes:
    return tuple([at for at, letter in enumerate(letters) if letter not in kept])


def _pairing(a: str, b: str, kept: str, sizes: dict[str, int]) -> _Pairing:
    """Plan the product of operands with the letters `a` and `b`, summed to those in `kept`."""

    def size(letters: str) -> int:
        return math.prod(sizes[letter] for letter in letters)

    sums = _axes_without(a, kept + b), _axes_without(b, kept + a)
    a, b = _among(a, kept + b), _among(b, kept + a)
    larger, other = (a, b) if size(a) >= size(b) else (b, a)
    shared = _among(larger, other)
    batch, inner = _among(shared, kept), _without(shared, kept)
    rows, columns = _without(a, shared), _without(b, shared)
    m, k, n = map(size, (rows, inner, columns))
    if k == 1 or m == n == 1:  # nothing is read twice, so a fused sum is best
        letters = larger + _without(other, shared)
        letters = letters if inner else _among(kept, letters)
        views = tuple(map(a.find, letters)), tuple(map(b.find, letters))
        return _Pairing(*sums, *views, _axes_without(letters, kept), (), _among(letters, kept))
    views = tuple(map(a.find, batch + rows + inner)), tuple(map(b.find, batch + inner + columns))
    letters = batch + rows + columns
    stack, result = (tuple([sizes[letter] for letter in part]) for part in (batch, letters))
    return _Pairing(*sums, *views, (), ((*stack, m, k), (*stack, k, n), result), letters)


@lru_cache(maxsize=256)
def _plan(subscripts: str, shapes: Shapes) -> _Plan:
    inputs, output = _parse(subscripts, shapes)
    sizes = _sizes(subscripts, inputs, shapes)
    terms: list[str] = []  # the letters of each operand and result
    merged: list[list[Axes] | None] = []
    for letters, shape in zip(inputs, shapes, strict=True):
        # A letter that recurs takes a diagonal, and an axis that only broadcasts is dropped.
        axes: dict[str, Axes] = {}
        for at, letter in enumerate(letters):
            if shape[at] == sizes[letter]:
                axes[letter] = (*axes.get(letter, ()), at)
        terms.append("".join(axes))
        merged.append(None if terms[-1] == letters else list(axes.values()))
    waiting, pairs = list(range(len(terms))), []
    for step in _path(inputs, output, shapes):
        joined, *group = [waiting[at] for at in step]
        waiting = [term for at, term in enumerate(waiting) if at not in step]
        while group:
            other = group.pop()
            needed = "".join(dict.fromkeys(output + "".join(terms[n] for n in (*waiting, *group))))
            pairing = _pairing(terms[joined], terms[other], needed, sizes)
            pairs.append((joined, other, pairing))
            joined = len(terms)
            terms.append(pairing.letters)
        waiting.append(joined)
    last_axes = tuple(map(_among(terms[-1], output).find, output))
    return _Plan(merged, pairs, _axes_without(terms[-1], output), last_axes)


def _merge(x: ndarray, merged: list[Axes]) -> ndarray:
    view = unwrap(x)
    shape = [view.shape[axes[0]] for axes in merged]
    return from_view(view.strided(shape, [sum(view.strides[a] for a in axes) for axes in merged]))


def _sum(x: ndarray, axes: Axes) -> ndarray:
    dtype = x.dtype if x.dtype.kind in "biu" else None  # they must not widen
    return x.sum(axes, dtype) if axes else x


def _arranged(x: ndarray, axes: Axes) -> ndarray:
    if axes == tuple(range(x.ndim)):
        return x
    view = unwrap(x)
    shape, strides = (*view.shape, 1), (*view.strides, 0)
    return from_view(view.strided([shape[at] for at in axes], [strides[at] for at in axes]))


def _contract(a: ndarray, b: ndarray, pairing: _Pairing) -> ndarray:
    first_sum, second_sum, first_axes, second_axes, last_sum, matrices, _ = pairing
    a, b = _arranged(_sum(a, first_sum), first_axes), _arranged(_sum(b, second_sum), second_axes)
    if matrices:
        return _shaped(_shaped(a, matrices[0]) @ _shaped(b, matrices[1]), matrices[2])
    if a.dtype in dtypes.HALF:
        return asarray(_sum(asarray(a, dtypes.float32) * b, last_sum), a.dtype)
    return _sum(a * b, last_sum)


def _shaped(x: ndarray, shape: tuple[int, ...]) -> ndarray:
    return x if x.shape == shape else x.reshape(shape)


def einsum(
    *operands: Any,
    out: ndarray | None = None,
    dtype: DTypeLike = None,
    order: str = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> ndarray:
    """Return the sums of products that Einstein's notation describes.

    Operands are joined two at a time, in the order of `einsum_path`, whatever `optimize` is.

    >>> gnp.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1]).tolist()
    [3, 7]
    """
    subscripts, given = _split_arguments(operands)
    arrays = as_arrays(*given)
    plan = _plan(subscripts, tuple([x.shape for x in arrays]))
    if dtype is not None or len({x.dtype for x in arrays}) > 1:
        dtype = promoted_dtype(*arrays) if dtype is None else as_dtype(dtype)
        arrays = [x if x.dtype == dtype else x.astype(dtype, casting=casting) for x in arrays]
    terms = {
        at: x if merged is None else _merge(x, merged)
        for at, (x, merged) in enumerate(zip(arrays, plan.merged, strict=True))
    }
    for result, (first, second, pairing) in enumerate(plan.pairs, len(terms)):
        terms[result] = _contract(terms.pop(first), terms.pop(second), pairing)
    (x,) = terms.values()
    return finish("einsum", _arranged(_sum(x, plan.last_sum), plan.last_axes), out)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> Any:
    """Return NumPy's order of contraction for operands of these shapes, and its description."""
    subscripts, given = _split_arguments(operands)
    shapes = tuple([np.shape(x) for x in given])
    return np.einsum_path(subscripts, *_stand_ins(shapes), optimize=optimize)
