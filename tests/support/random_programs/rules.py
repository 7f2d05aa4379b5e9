"""What random programs are made of. A rule adds a few lines to a draft, or raises `Unfit`."""

import contextlib
import math

import numpy as np

from .draft import Unfit, axis_key, is_writable

RULES = []  # each as often as its weight


def rule(weight):
    def register(function):
        RULES.extend([function] * weight)
        return function

    return register


# New arrays, and maps.


@rule(2)
def upload(d):
    shape = d.choose(d.shape, d.shape, d.shape[-1:], (*d.shape[:-1], 1), ())
    d.define(d.data(shape, d.dtype))


@rule(2)
def iota(d):
    x = d.pick(kinds="if", ndim=1)
    shape, dtype = d[x].shape, d[x].dtype
    start, step = d.numbers.randint(-3, 3), d.choose(1, 1, -1, 2)
    ramp = f"xp.arange({start}, {start + step * shape[-1]}, {step})"
    options = [d.cast(ramp, np.dtype("int64"), dtype)]
    options.append(f"xp.full({shape}, {d.scalar(dtype)}, dtype=xp.{dtype})")
    if len(shape) > 1:
        options.append(f"xp.eye({shape[-2]}, {shape[-1]}, k={start}, dtype=xp.{dtype})")
    made = d.rng.choice(options)
    if d.chance(0.5):
        d.define(made)
    else:
        d.update(x, f"{x} + {made}")


@rule(8)
def elementwise(d):
    x = d.pick()
    d.update(x, d.formula(x))


@rule(2)
def cast(d):
    x = d.pick()
    common = ["float32", "float64", "int32", "bool"]
    dtype = np.dtype(d.choose(*common, *common, "int8", "float16", "complex64"))
    converted = d.cast(x, d[x].dtype, dtype)
    d.derive(x, f"xp.asarray({x}, copy=True)" if converted == x else converted)


@rule(1)
def siblings(d):
    x = d.pick(kinds="f")
    angle = d.define(d.formula(x))
    d.define(f"xp.sin({angle})")
    d.derive(angle, f"xp.cos({angle})")


@rule(1)
def many_operands(d):
    """More inputs and scalars than the parameters of one kernel hold."""
    if d.rounds:
        raise Unfit
    x = d.pick(lambda x: x.size <= 1 << 17, kinds="if", ndim=1)
    shape, dtype = d[x].shape, d[x].dtype
    terms = [f"{d.data(shape, dtype)} * {d.scalar(dtype)}" for _ in range(d.choose(9, 20, 70))]
    d.update(x, " + ".join([x, *terms]))


@rule(1)
def pairs(d):
    """A broadcast that is much larger than its operands, and is folded away."""
    x = d.pick(lambda x: x.size <= 64 * x.shape[0], kinds="if", ndim=1)
    count = min(d[x].shape[0], math.isqrt((1 << 16) * d[x].shape[0] // d[x].size))
    gaps = f"({x}[:{count}, None, ...] - {x}[None, -{count}:, ...])"
    if d[x].dtype.kind == "f":
        total = f"xp.mean({gaps} / ({gaps} * {gaps} + 0.5), axis={d.choose(0, 1)})"
    else:
        total = f"xp.max({gaps} * {gaps}, axis={d.choose(0, 1)})"
    if count == d[x].shape[0]:
        d.update(x, f"{x} + {total}")
    else:
        d.derive(x, total)


# Views.


def view_of(d, x):
    """Return a view of the expression `x`; or a copy, where `reshape` or an index makes one."""
    shape = d[x].shape
    ndim = len(shape)
    options = [f"{x}[{d.region(shape)}]"] * 3
    options.append(f"xp.reshape({x}, {regrouped(d, shape)})")
    if ndim < 4:
        options.append(f"{x}[{axis_key(d.rng.randint(0, ndim), None)}]")
        if d.has_room(3)(d[x]):
            wider = (d.choose(2, 3), *(3 if n == 1 else n for n in shape[:1]), *shape[1:])
            options.append(f"xp.broadcast_to({x}, {wider})")
    if ndim > 0:
        options.append(f"xp.flip({x}, axis={d.choose(None, d.axis(x))})")
    if ndim > 1:
        options.append(f"{x}.mT")
        options.append(f"xp.permute_dims({x}, {tuple(d.rng.sample(range(ndim), ndim))})")
        offset = d.numbers.randint(-min(shape[-2] - 1, 2), min(shape[-1] - 1, 2))
        options.append(f"xp.linalg.diagonal({x}, offset={offset})")
    return d.rng.choice(options)


def regrouped(d, shape):
    """Return another shape of the same size, which strides can or cannot reach."""
    options = [(-1,), shape[::-1]]
    if len(shape) > 1:
        options += [(-1, shape[-1]), (shape[0], -1)]
    if 0 < len(shape) < 4:
        options += [(*shape[:-1], -1, n) for n in (2, 3, 4) if shape[-1] % n == 0]
    return d.rng.choice(options)


@rule(6)
def view(d):
    x = d.pick()
    viewed = view_of(d, d.perhaps_formula(x))
    if d.chance(0.3):
        viewed = view_of(d, viewed)
    d.derive(x, d.perhaps_formula(viewed))


@rule(1)
def unstack(d):
    x = d.pick(lambda x: min(x.shape) <= 4, ndim=2)
    count = min(d[x].shape)
    axis = d[x].shape.index(count)
    names = [d.new_name("x") for _ in range(count)]
    d.emit(f"{', '.join(names)}, = xp.unstack({d.perhaps_formula(x)}, axis={axis})")
    d.variables[:0] = names
    if d.chance(0.7):
        d.update(x, f"xp.stack([{', '.join(map(d.formula, names))}], axis={axis})")


# Copies that are piecewise in the index.


@rule(4)
def roll(d):
    x = d.pick(ndim=1)
    ndim = d[x].ndim

    def shift():
        return "i - 2" if d.rounds and d.chance(0.2) else d.numbers.choice([1, -1, 1, -1, 2, -7])

    def rolled(source):
        if ndim > 1 and d.chance(0.3):
            axes = tuple(d.rng.sample(range(ndim), d.rng.randint(2, ndim)))
            return f"xp.roll({source}, ({', '.join(str(shift()) for _ in axes)}), axis={axes})"
        return f"xp.roll({source}, {shift()}, axis={d.choose(None, 0, -1, d.axis(x))})"

    if d[x].dtype.kind != "b" and d.chance(0.5):
        d.update(x, f"{rolled(x)} + {rolled(x)} - {x}")
    else:
        d.update(x, rolled(d.perhaps_formula(x)))


@rule(2)
def concat(d):
    x = d.pick(d.has_room(2), ndim=1)
    axis = d.choose(0, d[x].ndim - 1, d.axis(x))
    extent = d[x].shape[axis]
    if d.chance(0.4):
        cut = d.position(extent)
        tail, head = (f"{x}[{axis_key(axis, part)}]" for part in (f"{cut}:", f":{cut}"))
        d.update(x, f"xp.concat([{tail}, {head}], axis={axis})")
        return
    pieces = [d.perhaps_formula(x)]
    for _ in range(d.choose(1, 1, 2, 2, 11)):
        part = d.window(extent, d.choose(1, max(extent // 11, 1)))
        piece = f"{x}[{axis_key(axis, part)}]"
        pieces.append(d.perhaps_formula(piece) if len(pieces) < 3 else piece)
    d.rng.shuffle(pieces)
    joined = f"xp.concat([{', '.join(pieces)}], axis={d.choose(axis, axis, axis, None)})"
    d.derive(x, d.perhaps_formula(joined))


@rule(2)
def stack(d):
    count = d.choose(2, 2, 3, 4)
    x = d.pick(d.has_room(count), lambda x: x.ndim < 4)
    pieces = ", ".join(d.perhaps_formula(x) for _ in range(count))
    d.derive(x, d.perhaps_formula(f"xp.stack([{pieces}], axis={d.choose(0, -1)})"))


@rule(2)
def tile_or_repeat(d):
    count = d.choose(2, 3)
    x = d.pick(d.has_room(count), ndim=1)
    axis, source = d.axis(x), d.perhaps_formula(x)
    counts = tuple(count if at == axis else 1 for at in range(d[x].ndim))
    repeated = f"xp.repeat({source}, {count}, axis={d.choose(axis, axis, None)})"
    d.derive(x, d.perhaps_formula(d.choose(f"xp.tile({source}, {counts})", repeated)))


@rule(1)
def triangle(d):
    x = d.pick(ndim=2)
    k = "i % 5 - 2" if d.rounds else d.numbers.randint(-2, 2)
    d.update(x, d.perhaps_formula(f"xp.{d.choose('tril', 'triu')}({d.formula(x)}, k={k})"))


# Gathers and masks.

LONGEST_SORT = 1 << 15  # NumPy would take too long for more


def indices(d, extent, count):
    """Return a vector of `count` indices into an axis, some of them negative or repeated."""
    drawn = d.data((count,), d.choose("int32", "int64"))
    options = [
        f"{drawn} * 977 % {extent}",
        f"xp.clip({drawn}, {-extent}, {extent - 1})",
        f"(xp.arange({count}) * 3 + {d.position(extent)}) % {extent}",
    ]
    if count <= extent:
        options.append(f"xp.arange({extent - 1}, {extent - 1 - count}, -1)")
    if count <= min(extent, LONGEST_SORT):
        options.append(f"xp.argsort({d.data((count,), 'float32')})")
    return f"({d.rng.choice(options)})"


@rule(2)
def take(d):
    x = d.pick(ndim=1)
    shape, axis, source = d[x].shape, d.axis(x), d.perhaps_formula(x)
    if d.chance(0.3):
        count = d.choose(3, shape[0])
        d.derive(x, f"{source}[{', '.join(indices(d, n, count) for n in shape)}]")
    else:
        taken = f"xp.take({source}, {indices(d, shape[axis], shape[axis])}, axis={axis})"
        d.update(x, d.perhaps_formula(taken))


@rule(2)
def take_along_axis(d):
    x = d.pick(kinds="if", ndim=1)
    axis, keys = d.axis(x), d.perhaps_formula(x)
    best = f"xp.{d.choose('argmax', 'argmin')}({keys}, axis={axis}, keepdims=True)"
    sorts = d.chance(0.3) and d[x].size <= LONGEST_SORT
    order = f"xp.argsort({keys}, axis={axis})" if sorts else best
    d.update(x, f"{x} - xp.take_along_axis({d.perhaps_formula(x)}, {order}, axis={axis})")


@rule(1)
def index_out_of_range(d):
    """Indices that passed the check once must not pass it after they or the axis have changed."""
    x = d.pick(lambda x: x.shape[0] > 1, ndim=1)
    extent, k = d[x].shape[0], d.new_name("k")
    d.emit(f"{k} = {indices(d, extent, extent)}")
    taken = d.define(f"xp.take({x}, {k}, axis=0)")
    spoilers = [f"{k}[-1] = {extent}", f"{k}[1:][::-1] += {2 * extent}", f"{k} -= {2 * extent}"]
    spoilers.append(f"Consumer({k}).store({extent})")
    if d.chance(0.7):
        d.emit(d.rng.choice(spoilers))
        d.emit(f"refused(xp.take, {x}, {k}, axis=0)")
    else:
        d.emit(f"{k} = xp.arange({extent})")
        d.emit(f"{taken} = xp.take({taken}, {k}, axis=0)")
        d.emit(f"refused(xp.take, {x}[1:, ...], {k}, axis=0)")
    d.emit(f"del {k}")


@rule(1)
def read_through_mask(d):
    x = d.pick(d.has_room(1), ndim=1)
    chosen = f"{d.perhaps_formula(x)}[{d.mask(x)}]"
    # How many are chosen depends on rounding, and no shape of a variable may.
    padded = f"xp.concat([{chosen}, xp.reshape({x}, (-1,))])[:{d[x].size}]"
    d.update(x, f"xp.reshape({padded}, {d[x].shape})")


@rule(2)
def write_through_mask(d):
    x = d.pick(is_writable, ndim=1)
    dtype = d[x].dtype
    if d.chance(0.5):
        d.emit(f"{x}[{d.mask(x)}] = {d.choose(d.scalar(dtype), d.operand((), dtype))}")
    else:
        mask = d.define(f"xp.asarray({d.mask(x)}, copy=True)")
        d.emit(f"{x}[{mask}] = {d.perhaps_formula(x)}[{mask}][::-1]")
    d.touch(x)


@rule(1)
def scatter(d):
    x = d.pick(is_writable, ndim=1)
    shape = d[x].shape
    count = d.choose(1, 3, shape[0])
    key = ", ".join(indices(d, n, count) for n in shape)
    d.emit(f"{x}[{key}] = {d.value_for(np.empty(count, d[x].dtype))}")
    d.touch(x)


# Folds, scans and products.

FOLDS = {
    "b": ["all", "any", "count_nonzero"],
    "i": ["sum", "sum", "prod", "max", "min", "argmax", "argmin"],
    "f": ["sum", "sum", "sum", "mean", "var", "max", "min", "argmax", "argmin"],
    "c": ["sum", "mean"],
}


def some_axes(d, x):
    ndim = d[x].ndim
    several = tuple(sorted(d.rng.sample(range(ndim), d.rng.randint(1, ndim))))
    return d.choose(None, 0, -1, -1, d.axis(x), several)


def folded(d, source, axes, keepdims):
    x = d[source]
    is_short = x.dtype.kind == "f" and axes in (0, -1) and x.shape[axes] <= 4
    name = d.rng.choice(FOLDS[x.dtype.kind] + ["prod"] * is_short)
    if name.startswith("arg") and isinstance(axes, tuple):
        axes = axes[0]
    return f"xp.{name}({source}, axis={axes}, keepdims={keepdims})"


@rule(4)
def fold(d):
    x = d.pick(ndim=1)
    result = folded(d, d.perhaps_formula(x), some_axes(d, x), d.chance(0.5))
    d.derive(x, view_of(d, result) if d.chance(0.3) else d.perhaps_formula(result))


@rule(2)
def sibling_folds(d):
    x = d.pick(ndim=1)
    axes, keepdims = some_axes(d, x), d.chance(0.5)
    count = d.choose(2, 3, 4)
    names = [d.define(folded(d, d.perhaps_formula(x), axes, keepdims)) for _ in range(count)]
    if d.chance(0.5):
        d.emit(f"evaluate({', '.join(names)})")


@rule(3)
def fold_then_map(d):
    x = d.pick(kinds="f", ndim=1)
    over = f"axis={some_axes(d, x)}, keepdims=True"
    if d.chance(0.5):
        part = d.define(f"xp.exp({x} - xp.max({x}, {over}))")
        result = f"{part} / xp.sum({part}, {over})"
    else:
        part = d.define(f"{x} - xp.mean({d.perhaps_formula(x)}, {over})")
        spread = d.choose(f"xp.var({x}, {over})", f"xp.mean({part} * {part}, {over})")
        result = f"{part} / xp.sqrt({spread} + 0.01)"
    d.update(x, f"{result} + {d.operand(d[x].shape, d[x].dtype)}")
    if d.chance(0.7):
        d.drop(part)


@rule(2)
def scan(d):
    x = d.pick(kinds="if", ndim=1)
    over = f"axis={d.axis(x)}, include_initial={d.chance(0.2)}"
    d.derive(x, d.perhaps_formula(f"xp.cumulative_sum({d.perhaps_formula(x)}, {over})"))


@rule(2)
def small_products(d):
    x = d.pick(lambda x: x.shape[-1] <= 9 and x.dtype != np.float16, kinds="if", ndim=2)
    shape, dtype = d[x].shape, d[x].dtype
    others = [d.data((*batch, shape[-1], shape[-1]), dtype) for batch in ((), shape[:-2])]
    others.append(f"xp.matmul({x}.mT, {d.perhaps_formula(x)})")
    if shape[-2] == shape[-1]:
        others += [f"{x}.mT", d.formula(x)]
    d.update(x, d.perhaps_formula(f"xp.matmul({d.perhaps_formula(x)}, {d.rng.choice(others)})"))


# Writes.


def in_place(d, dtype):
    """Return an in-place operator. In a loop, products would overflow or die away."""
    if dtype.kind == "b":
        return "^="
    return d.choose("+=", "-=") if d.rounds or dtype.kind == "c" else d.choose("+=", "-=", "*=")


@rule(5)
def write(d):
    x = d.pick(is_writable)
    target = f"{x}[{d.region(d[x].shape)}]"
    operator = d.choose("=", in_place(d, d[x].dtype))
    d.emit(f"{target} {operator} {d.value_for(d[target])}")
    d.touch(x)


@rule(3)
def write_whole(d):
    x = d.pick(is_writable)
    dtype = d[x].dtype
    if d.chance(0.6):
        d.emit(f"{x} {in_place(d, dtype)} {d.value_for(d[x])}")
    else:
        value = d.wrapped(d.formula(x), dtype)
        d.emit(f"{x}[...] = {d.define(value) if d.chance(0.5) else value}")
    d.touch(x)


@rule(2)
def write_through_view(d):
    x = d.pick(is_writable, ndim=1)
    alias = d.define(view_of(d, x))
    written = d.choose(x, alias) if is_writable(d[alias]) else x
    d.emit(f"{written} {in_place(d, d[x].dtype)} {d.value_for(d[written])}")


@rule(5)
def overlapping_write(d):
    x = d.pick(is_writable, ndim=1)
    shape, dtype, axis = d[x].shape, d[x].dtype, d.axis(x)
    lengths = d.part_of(shape)
    blocks = [f"{x}[{d.windows(shape, lengths)}]" for _ in range(2)]
    shifted = [f"{x}[{axis_key(axis, part)}]" for part in d.rng.sample(["1:", ":-1"], 2)]
    sources = [f"xp.flip({x}, axis={axis})", f"xp.roll({x}, 1, axis={axis})"]
    sources.append(f"{x}[{axis_key(axis, d.window(shape[axis], 1))}]")
    if len(shape) > 1 and shape[-1] == shape[-2]:
        sources.append(f"{x}.mT")
    target, source = d.choose(blocks, shifted, (f"{x}[...]", d.rng.choice(sources)))
    if d.chance(0.5):
        source = d.wrapped(d.formula(source, d[target]), dtype)
    d.emit(f"{target} {d.choose('=', in_place(d, dtype))} {source}")
    d.touch(x)


@rule(3)
def stencil(d):
    x = d.pick(is_writable, lambda x: max(x.shape) > 2, kinds="if", ndim=1)
    shape, dtype = d[x].shape, d[x].dtype
    axes = [axis for axis, n in enumerate(shape) if n > 2][:2]

    def inner(moved=None, part=None):
        key = ["1:-1" if axis in axes else ":" for axis in range(len(shape))]
        return f"{x}[{', '.join(part if axis == moved else k for axis, k in enumerate(key))}]"

    around = " + ".join(inner(axis, part) for axis in axes for part in ("2:", ":-2"))
    change = f"({around} - {2 * len(axes)} * {inner()}) * {0.1 if dtype.kind == 'f' else 3}"
    d.emit(d.choose(f"{inner()} += {change}", f"{inner()} = {inner()} + {change}"))
    for axis in axes[: d.choose(0, 1, 2, 2)]:
        for edge, beside, opposite in ((0, 1, -2), (-1, -2, 1)):
            sources = [f"{x}[{axis_key(axis, at)}]" for at in (beside, opposite)]
            d.emit(f"{x}[{axis_key(axis, edge)}] = {d.choose(d.scalar(dtype), *sources)}")
    d.touch(x)


@rule(2)
def write_after_reader(d, writes=(write, write, write_whole, stencil, scatter, write_through_mask)):
    """A reader that is still pending must see the old values."""
    x = d.pick(is_writable, ndim=1)
    d.define(d.choose(d.formula(view_of(d, x)), folded(d, x, some_axes(d, x), True)))
    d.touch(x)
    d.rng.choice(writes)(d)


@rule(3)
def moving_index(d):
    """Offsets and extents that change in every round."""
    x = d.pick(is_writable, kinds="if", ndim=1)
    if not d.rounds:
        raise Unfit
    axis, dtype = d.axis(x), d[x].dtype
    at = f"i % {d[x].shape[axis]}"

    def part(key):
        return f"{x}[{axis_key(axis, key)}]"

    row, previous, so_far = part(at), part(f"{at} - 1"), part(f":{at} + 1")
    total = f"xp.{'sum' if dtype.kind == 'f' else 'max'}({so_far} * {so_far}, axis={axis})"
    pivot = part(f"{at}:{at} + 1")
    options = [
        f"{row} = {d.wrapped(f'{row} + {d.formula(previous)}', dtype)}",
        f"{row} = {d.wrapped(total, dtype)}",
        f"{part(f':{at}')} += {d.scalar(dtype)}",
        f"{part(f'{at}:')} -= {d.wrapped(pivot, dtype)}",
    ]
    d.emit(d.rng.choice(options))
    d.touch(x)


@rule(1)
def swap(d):
    x = d.pick(is_writable, ndim=1)
    first, second = (f"{x}[{', '.join(map(d.position, d[x].shape))}]" for _ in range(2))
    with contextlib.suppress(Unfit):
        alike = (d[x].shape, d[x].dtype)
        other = d.pick(is_writable, lambda y: y is not d[x] and (y.shape, y.dtype) == alike)
        first, second = d.choose((first, second), (x, other), (x, other))
    d.emit(f"{first}, {second} = {second}, {first}")


# Lifetimes, other libraries, and what makes work run.


@rule(2)
def drop(d):
    x = d.pick()
    if len(d.variables) > 1 and d.is_used(x):
        d.drop(x)


@rule(2)
def keep_a_little(d):
    """A small result, which must not keep the large array behind it alive."""
    x = d.pick(kinds="if", ndim=1)
    shape, dtype = d[x].shape, d[x].dtype
    source = d.choose(x, d.formula(x), d.data(shape, dtype))
    corner = d.windows(shape, [min(n, 2) for n in shape])
    element = ", ".join(map(d.position, shape))
    small = d.choose(f"{source}[{corner}] + 1", f"{source}[{element}]", f"xp.max({source})")
    d.emit(f"kept.append({small})")


@rule(2)
def add_an_upload(d):
    """Waiting for this sum keeps an array alive that would be gone."""
    x = d.pick(kinds="if")
    d.emit(f"{x} = {x} + {d.data(d[x].shape, d[x].dtype)}")


@rule(3)
def share(d):
    if not d.consumers or d.chance(0.2):
        x, name = d.pick(is_writable), d.new_name("consumer")
        d.emit(f"{name} = Consumer({x})")
        d.consumers.append(name)
        if d.chance(0.7):
            d.define(d.formula(x))
        if d.chance(0.5):
            d.emit(f"{x} {in_place(d, d[x].dtype)} {d.value_for(d[x])}")
    name = d.rng.choice(d.consumers)
    if d.chance(0.5):
        d.emit_rarely(f"read({name}.load())")
    if d.chance(0.6):
        seed = d.numbers.randrange(100)
        d.emit_rarely(f"{name}.store(values({seed} + i, {name}.shape, {name}.dtype))")
    if d.chance(0.3):
        d.drop(name)


@rule(2)
def look(d):
    x, y = d.pick(), d.pick()
    spare = d.choose(0, d[x].nbytes + 1024, 2 * d[x].nbytes + 1024)
    options = [f"read({x})", f"evaluate({x})", f"evaluate({x}, {y})", f"starve({spare}, {x}, {y})"]
    d.emit_rarely(d.choose(*options, *options, "synchronize()"))
