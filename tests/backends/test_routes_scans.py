"""Each route of the scans, on both sides of its thresholds."""

import math

import numpy as np
import pytest
from helpers import dev, host, same
from routes import FLOATS, HALVES, NUMERIC, Route, cases, dtypes, hardware, tuning
from samples import whole_numbers

import gpkit_xp as xp
from gpkit_xp._spec.shapes import ceil_div

pytestmark = pytest.mark.devices("opencl", "cuda")
# The thresholds depend on a dtype through the size of its running values alone.
EACH_SIZE = ("float32", "int8", "complex128")
KERNELS = (
    "total_rows", "scan_rows", "total_columns", "scan_columns", "scan_strips", "scan_chained"
)  # fmt: skip
NEVER = 2**62


@pytest.fixture(autouse=True)
def at_once(retune):
    """Scans run at the call, under their kernels' names."""
    retune("scan", least_pending=NEVER)


def wide(dtype):
    return np.dtype({"i": "int64", "u": "uint64", "c": "complex128"}.get(dtype.kind, "float64"))


def factors(shape, dtype):
    """Elements whose running products along axis 1 are exact, and never zero."""
    rng = np.random.default_rng(0)
    if dtype.kind in "iu":
        return rng.choice(np.array([1, 3, 5], dtype), shape)
    units = [1, -1, 1j, -1j] if dtype.kind == "c" else [1, -1]
    exponents = np.diff(rng.integers(-2, 3, shape), axis=1, prepend=0)
    return np.ldexp(1.0, exponents).astype(dtype) * rng.choice(np.array(units, dtype), shape)


class Scan:
    """Running sums or products of one dtype."""

    def __init__(self, dtype, op):
        self.dtype, self.op = dtype, op
        self.result = wide(dtype) if dtype.kind in "iu" else dtype
        self.itemsize = max(self.result.itemsize, 4)  # of a running value
        if op == "prod" and dtype.kind not in "iuc":
            self.itemsize *= 2  # its exponent is kept apart
        self.items = tuning().scan.thread_bytes // self.itemsize

    def route(self, outer, n, inner=1):
        a = (whole_numbers if self.op == "sum" else factors)((outer, n, inner), self.dtype)
        name = f"cumulative_{self.op}"
        route = Route(getattr(xp, name), dev(a), axis=1)
        same(route.result, getattr(np, name)(a.astype(wide(self.dtype)), axis=1), self.result)
        return route

    def first(self, *shape):
        return self.route(*shape).first(*KERNELS)

    def rows_of(self, tiles):
        """The length of a strip of so many tiles."""
        return tiles * hardware()[1] * self.items // tuning().scan.strip_columns


@pytest.fixture
def scans(device, dtype):
    with_products = device.startswith("cuda") or dtype == np.float32
    return [Scan(dtype, op) for op in (("sum", "prod") if with_products else ("sum",))]


# At the real thresholds, `cuda` chains a row of 4-byte values as soon as it outgrows a tile.
@cases(NUMERIC, EACH_SIZE, real=("int8", "uint64", "float64", "complex64", "complex128"))
def test_few_rows_are_cut_into_tiles(scans, lower):
    limits = lower("scan", groups_per_unit=16, chained_above=NEVER)
    units, threads = hardware()
    enough = ceil_div(limits.groups_per_unit * units, limits.cut_below_share)
    for scan in scans:
        tile = scan.items * threads
        assert scan.route(1, tile).among(*KERNELS) == ["scan_rows"]
        assert scan.route(1, tile + 1).among(*KERNELS) == ["total_rows", "scan_rows"]
        assert scan.first(enough - 1, tile + 1) == "total_rows"
        assert scan.first(enough, tile + 1) == "scan_rows"


@cases(NUMERIC, EACH_SIZE, real=())
def test_very_long_rows_are_cut_however_many_they_are(scans, lower):
    limits = lower("scan", groups_per_unit=1, longest_segment=2, chained_above=NEVER)
    units, threads = hardware()
    rows = ceil_div(units, limits.cut_below_share)
    for scan in scans:
        longest = limits.longest_segment * scan.items * threads
        assert scan.first(rows, longest) == "scan_rows"
        assert scan.first(rows, longest + 1) == "total_rows"


@cases(NUMERIC, EACH_SIZE)
def test_few_columns_go_by_threads_then_by_strips_then_in_segments(scans, lower):
    limits = lower("scan", shortest_segment=16, short_strip_tiles=4)
    for scan in scans:
        assert scan.first(2, limits.shortest_segment, 5) == "scan_columns"
        assert scan.first(2, limits.shortest_segment + 1, 5) == "scan_strips"
        short = scan.rows_of(limits.short_strip_tiles)
        assert scan.first(2, short, 5) == "scan_strips"
        assert scan.first(2, short + 1, 5) == "total_columns"


@cases(NUMERIC, EACH_SIZE, real=["float32"])
def test_long_strips_must_fill_the_device(scans, lower):
    units, _ = hardware()
    limits = lower("scan", shortest_segment=8, short_strip_tiles=2, least_strips_per_unit=3 / units)
    strip = limits.strip_columns
    enough = math.ceil(strip * units * limits.least_strips_per_unit)
    outer = ceil_div(enough, strip - 1)
    for scan in scans:
        n = scan.rows_of(limits.short_strip_tiles) + 1
        assert scan.first(1, n, enough - 1) == "total_columns"
        assert scan.first(1, n, enough) == "scan_strips"
        assert scan.first(outer, n, strip - 1) == "total_columns"
        assert scan.first(outer, n, strip) == "scan_strips"


@cases(NUMERIC, EACH_SIZE, real=())
def test_very_long_strips_are_cut(scans, lower):
    limits = lower("scan", shortest_segment=4, longest_segment=8)
    for scan in scans:
        longest = scan.rows_of(limits.longest_segment)
        assert scan.first(1, longest, 3) == "scan_strips"
        assert scan.first(1, longest + 1, 3) == "total_columns"


@cases(NUMERIC, EACH_SIZE, real=())
def test_many_columns_are_cut_only_if_they_are_very_long(scans, lower):
    limits = lower("scan", groups_per_unit=1, longest_segment=96, short_strip_tiles=0)
    units, threads = hardware()
    pairs = ceil_div(units * threads, 2 * limits.cut_below_share)
    for scan in scans:
        assert scan.first(pairs - 1, limits.longest_segment, 2) == "total_columns"
        assert scan.first(pairs, limits.longest_segment, 2) == "scan_columns"
        assert scan.first(pairs, limits.longest_segment + 1, 2) == "total_columns"


@cases(NUMERIC, EACH_SIZE, real=())
def test_the_totals_of_segments_take_a_launch_for_each_digit(scans, lower):
    limits = lower(
        "scan", least_digit_bits=1, shortest_segment=8, longest_segment=8, short_strip_tiles=0
    )
    # Beyond four digits, each has more bits.
    for segments, digits in ((2, 1), (3, 2), (4, 2), (5, 3), (16, 4), (17, 3), (256, 4), (257, 3)):
        for scan in scans:
            route = scan.route(2, segments * limits.longest_segment - 1, 3)
            assert route.among("scan_totals") == ["scan_totals"] * digits


@cases(["float32"], real=())
def test_a_chain_of_very_many_tiles_has_more_levels(dtype, device, lower):
    limits = lower("scan", chained_vectors=1)
    tile = limits.chained_threads * 4
    for tiles, levels in ((32**3, 3), (32**3 + 1, 4)):
        terms = np.zeros(tiles * tile, dtype)
        terms[::5] = np.random.default_rng(0).random(terms[::5].size)
        route = Route(xp.cumulative_sum, dev(terms))
        assert route.macros("scan_chained")["LEVELS"] == levels
        sums = host(route.result)
        np.testing.assert_allclose(sums[::5], terms[::5].cumsum(dtype="float64"), rtol=2e-6)
        assert not np.diff(sums)[terms[1:] == 0].any()


@cases(NUMERIC)
def test_many_strips_are_wider(scans, lower):
    limits = lower("scan", wide_from_strips_per_unit=0.25)
    units, threads = hardware()
    enough = math.ceil(limits.wide_from_strips_per_unit * limits.strip_columns * units)
    for scan in scans:
        for columns, scale in ((enough - 1, 1), (enough, limits.wide_strip_scale)):
            route = scan.route(1, limits.shortest_segment + 1, columns)
            assert route.macros("scan_strips")["GK_THREADS"] == scale * threads


@cases(NUMERIC)
def test_long_rows_are_chained(scans, lower):
    limits = lower("scan", chained_above=500)
    for scan in scans:
        assert scan.first(3, limits.chained_above) in ("scan_rows", "total_rows")
        tile = limits.chained_threads * limits.chained_vectors * 16 // scan.itemsize
        # The total of every 32 tiles goes up a level.
        for n in (limits.chained_above + 1, tile + 1, 32 * tile + 1):
            assert scan.route(2, n).among(*KERNELS) == ["scan_chained"]


@cases(NUMERIC, real=["float32"])
def test_many_rows_are_chained_only_if_they_are_very_long(scans, lower):
    limits = lower("scan", chained_above=100, always_chained_from=200)
    many = limits.unchained_rows_per_unit * hardware()[0]
    for scan in scans:
        assert scan.first(many - 1, limits.chained_above + 1) == "scan_chained"
        assert scan.first(many, limits.always_chained_from - 1) == "scan_rows"
        assert scan.first(many, limits.always_chained_from) == "scan_chained"


@dtypes(FLOATS + HALVES, ["float32"])
def test_a_product_that_is_regrouped_keeps_its_exponents_apart(device, dtype):
    in_order = tuning().scan.thread_bytes // max(dtype.itemsize, 4)
    for n in (in_order, in_order + 1):
        assert Scan(dtype, "prod").route(3, n).macros("scan_rows")["SCALED"] == (n > in_order)
