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

Shapes = tuple[tuple[int, ...], ...]


class _Plan(NamedTuple):
    inputs: list[str]  # a letter for each axis
    output: str
    sizes: dict[str, int]
    path: list[tuple[int, ...]]  # as `numpy.einsum_path` gives it


class _Term(NamedTuple):
    """An array, with a different letter for each axis."""

    x: ndarray
    letters: str

    def arranged(self, letters: str) -> ndarray:
        """Return the array with these axes. One that it lacks has a length of 1."""
        if letters == self.letters:
            return self.x
        view = unwrap(self.x)
        axes = dict(zip(self.letters, zip(view.shape, view.strides, strict=True), strict=True))
        shape, strides = zip(*[axes.get(letter, (1, 0)) for letter in letters], strict=True)
        return from_view(view.strided(shape, strides))

    def summed_to(self, kept: str) -> "_Term":
        axes = tuple(at for at, letter in enumerate(self.letters) if letter not in kept)
        if not axes:
            return self
        dtype = self.x.dtype if self.x.dtype.kind in "biu" else None  # they must not widen
        return _Term(self.x.sum(axes, dtype), _among(self.letters, kept))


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


@lru_cache(maxsize=256)
def _plan(subscripts: str, shapes: Shapes) -> _Plan:
    inputs, output = _parse(subscripts, shapes)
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
    if len(shapes) <= 2:
        return _Plan(inputs, output, sizes, [tuple(range(len(shapes)))])
    search = ("optimal" if len(shapes) <= _MOST_OPTIMIZED else "greedy", 2**62)
    explicit = f"{','.join(inputs)}->{output}"
    path = np.einsum_path(explicit, *_stand_ins(shapes), optimize=search)[0][1:]
    return _Plan(inputs, output, sizes, path)


def _as_term(x: ndarray, letters: str, sizes: dict[str, int]) -> _Term:
    """Take the diagonal where a letter recurs, and drop the axes that only broadcast."""
    if len(set(letters)) == len(letters) and 1 not in x.shape:
        return _Term(x, letters)
    view = unwrap(x)
    strides: dict[str, int] = {}
    for letter, n, stride in zip(letters, view.shape, view.strides, strict=True):
        if n == sizes[letter]:
            strides[letter] = strides.get(letter, 0) + stride
    shape = [sizes[letter] for letter in strides]
    return _Term(from_view(view.strided(shape, list(strides.values()))), "".join(strides))


def _contract(a: _Term, b: _Term, kept: str, sizes: dict[str, int]) -> _Term:
    """Multiply two terms, and sum over the letters that are not `kept`."""
    a, b = a.summed_to(kept + b.letters), b.summed_to(kept + a.letters)
    shared = _among(a.letters if a.x.size >= b.x.size else b.letters, _among(a.letters, b.letters))
    batch, inner = _among(shared, kept), _without(shared, kept)
    rows, columns = _without(a.letters, shared), _without(b.letters, shared)
    m, k, n = (math.prod(sizes[letter] for letter in part) for part in (rows, inner, columns))
    if k == 1 or m == n == 1:  # nothing is read twice, so a fused sum is best
        larger, other = (a, b) if a.x.size >= b.x.size else (b, a)
        letters = larger.letters + _without(other.letters, shared)
        letters = letters if inner else _among(kept, letters)
        first, second = a.arranged(letters), b.arranged(letters)
        first = asarray(first, dtypes.float32) if first.dtype in dtypes.HALF else first
        product = _Term(first * second, letters).summed_to(kept)
        return _Term(asarray(product.x, a.x.dtype), product.letters)
    stack = [sizes[letter] for letter in batch]
    left = a.arranged(batch + rows + inner).reshape([*stack, m, k])
    right = b.arranged(batch + inner + columns).reshape([*stack, k, n])
    letters = batch + rows + columns
    return _Term((left @ right).reshape([sizes[letter] for letter in letters]), letters)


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
    inputs, output, sizes, path = _plan(subscripts, tuple([x.shape for x in arrays]))
    dtype = promoted_dtype(*arrays) if dtype is None else as_dtype(dtype)
    arrays = [x if x.dtype == dtype else x.astype(dtype, casting=casting) for x in arrays]
    terms = [_as_term(x, letters, sizes) for x, letters in zip(arrays, inputs, strict=True)]
    for step in path:
        joined, *group = [terms[at] for at in step]
        terms = [term for at, term in enumerate(terms) if at not in step]
        while group:
            other = group.pop()
            needed = output + "".join(term.letters for term in (*terms, *group))
            joined = _contract(joined, other, "".join(dict.fromkeys(needed)), sizes)
        terms.append(joined)
    return finish("einsum", terms[0].summed_to(output).arranged(output), out)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> Any:
    """Return NumPy's order of contraction for operands of these shapes, and its description."""
    subscripts, given = _split_arguments(operands)
    shapes = tuple([np.shape(x) for x in given])
    return np.einsum_path(subscripts, *_stand_ins(shapes), optimize=optimize)
