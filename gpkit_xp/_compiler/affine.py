"""Positions as affine forms of loop variables, and the few exact operations on them.

A variable runs from 0 to its extent. When a form has no single answer over that box, an exception
says how to cut the box so that it has one.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

# The extent of each variable. Loop variables count from 0. A negative one stands for an index that
# the kernel loads.
Extents: TypeAlias = Mapping[int, int]

_MOST_PERIODS = 3  # that cutting a box may separate


class Form(NamedTuple):
    """`constant + sum(variable * coefficient)`. Terms are sorted, and no coefficient is 0."""

    constant: int
    terms: tuple[tuple[int, int], ...] = ()

    def strides(self, rank: int) -> tuple[int, ...]:
        """Return the coefficient of each of the first `rank` variables."""
        coefficients = dict(self.terms)
        return tuple([coefficients.get(variable, 0) for variable in range(rank)])


class NotAffine(Exception):
    """A position is not affine over the box."""

    def __init__(self, value: int = -1) -> None:
        self.value = value  # that was read there


class Split(NotAffine):
    """It would be, over the positions of `variable` before `at` and over the rest."""

    def __init__(self, variable: int, at: int) -> None:
        super().__init__()
        self.variable, self.at = variable, at


class Factor(NotAffine):
    """It would be, if `variable` were two, the inner one with this `extent`."""

    def __init__(self, variable: int, extent: int) -> None:
        super().__init__()
        self.variable, self.extent = variable, extent


def variable(number: int) -> Form:
    """Return the form of one variable."""
    return Form(0, ((number, 1),))


def combine(offset: int, strides: Sequence[int], coordinates: Sequence[Form]) -> Form:
    """Return `offset + sum(stride * coordinate)`."""
    if len(strides) == 1 and strides[0] == 1:
        return (
            Form(coordinates[0].constant + offset, coordinates[0].terms)
            if offset
            else coordinates[0]
        )
    sums: dict[int, int] = {}
    for stride, (constant, terms) in zip(strides, coordinates, strict=True):
        if stride:
            offset += stride * constant
            for number, coefficient in terms:
                sums[number] = sums.get(number, 0) + stride * coefficient
    return Form(offset, tuple(sorted([term for term in sums.items() if term[1]])))


def substitute(form: Form, variables: Sequence[Form]) -> Form:
    """Return `form` with each loop variable replaced."""
    return combine(form.constant, form.strides(len(variables)), variables)


def bounds(form: Form, extents: Extents) -> tuple[int, int]:
    """Return the least and the greatest value of `form`."""
    low = high = form.constant
    for number, coefficient in form.terms:
        if coefficient > 0:
            high += coefficient * (extents[number] - 1)
        else:
            low += coefficient * (extents[number] - 1)
    return low, high


def divide(form: Form, divisor: int, extents: Extents) -> tuple[Form, Form]:
    """Return the quotient and the remainder of `form`."""
    if divisor == 1:
        return form, Form(0)
    whole, rest = [], []
    for number, coefficient in form.terms:
        times = abs(coefficient) // divisor * (1 if coefficient > 0 else -1)
        if times:
            whole.append((number, times))
        if coefficient != times * divisor:
            rest.append((number, coefficient - times * divisor))
    remainder = Form(form.constant, tuple(rest))
    low, high = bounds(remainder, extents)
    carry = low // divisor
    if high // divisor == carry:
        return Form(carry, tuple(whole)), Form(form.constant - carry * divisor, remainder.terms)
    number, coefficient = _widest_term(remainder, extents)
    inner, uneven = divmod(divisor, abs(coefficient))
    if number >= 0 and not uneven and extents[number] > inner:
        raise Factor(number, inner)
    if high // divisor - carry > _MOST_PERIODS:
        raise NotAffine
    raise _split_at(remainder, (carry + 1) * divisor, extents)


def unravel(form: Form, shape: Sequence[int], extents: Extents) -> list[Form]:
    """Return the coordinates of the element at position `form` of a contiguous array."""
    coordinates = []
    for extent in reversed(shape[1:]):
        form, coordinate = divide(form, extent, extents)
        coordinates.append(coordinate)
    return [form, *reversed(coordinates)]


def locate(
    form: Form, offset: int, shape: Sequence[int], strides: Sequence[int], extents: Extents
) -> list[Form] | None:
    """Return the coordinates of position `form` in a strided region, or None if it lies outside."""
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    rest = form._replace(constant=form.constant - offset - sum(min(r, 0) for r in reaches))
    span = sum(map(abs, reaches))
    low, high = bounds(rest, extents)
    if high < 0 or low > span:
        return None
    coordinates, cut = [Form(0)] * len(shape), None
    for axis in sorted(range(len(shape)), key=lambda axis: -abs(strides[axis])):
        extent, stride = shape[axis], strides[axis]
        if extent == 1:
            continue
        span -= abs(reaches[axis])
        if span >= abs(stride):  # the axes interleave
            raise NotAffine
        coordinate, rest = divide(rest, abs(stride), extents)
        low, high = bounds(coordinate, extents)
        if high < 0 or low >= extent:
            return None
        if cut is None and (low < 0 or high >= extent):
            cut = coordinate, 0 if low < 0 else extent
        coordinates[axis] = coordinate if stride > 0 else combine(extent - 1, [-1], [coordinate])
    low, high = bounds(rest, extents)
    if low > 0 or high < 0:
        return None
    if cut is None and low < high:
        cut = rest, 0 if low < 0 else 1
    if cut is not None:
        raise _split_at(*cut, extents)
    return coordinates


def _widest_term(form: Form, extents: Extents) -> tuple[int, int]:
    return max(form.terms, key=lambda term: abs(term[1]) * (extents[term[0]] - 1))


def _split_at(form: Form, threshold: int, extents: Extents) -> NotAffine:
    """Return a cut that helps to part the positions below `threshold` from the others."""
    number, coefficient = max(form.terms, key=lambda term: abs(term[1]))
    if number < 0:
        return NotAffine()
    others = form._replace(terms=tuple([term for term in form.terms if term[0] != number]))
    low, high = bounds(others, extents)
    # The first position at which some value lies on the other side.
    distance = threshold - high if coefficient > 0 else low - threshold + 1
    at = -(-distance // abs(coefficient))
    return Split(number, min(max(at, 1), extents[number] - 1))


class Footprint(NamedTuple):
    """The positions that a form takes: from `low` to `high`, by steps that each have a reach."""

    low: int
    high: int
    steps: tuple[tuple[int, int], ...]


def footprint(form: Form, extents: Extents) -> Footprint:
    """Return the positions that `form` takes over the box."""
    steps = [(abs(step), abs(step) * (extents[number] - 1)) for number, step in form.terms]
    return Footprint(*bounds(form, extents), tuple(steps))


def may_overlap(a: Footprint, b: Footprint) -> bool:
    """Whether two footprints may share a position. Columns of one matrix do not, for instance."""
    if a.high < b.low or b.high < a.low:
        return False
    for period, _ in (*a.steps, *b.steps):
        first, second = (sum([r for step, r in x.steps if step % period]) for x in (a, b))
        gap = (b.low - a.low) % period
        if first < gap and gap + second < period:
            return False
    return True
