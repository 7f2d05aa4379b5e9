"""The numbers by which the compiler weighs its choices.

Costs are in *slots*: the time that the whole device takes for one simple instruction of one thread.
"""

from typing import NamedTuple


class FusionTuning(NamedTuple):
    """What is worth one kernel."""

    slots_per_byte: int = 10  # of device memory, read or written
    slots_per_load: int = 4  # of a load that hits the cache, with its address
    slots_per_launch: int = 60_000_000
    double_slots: int = 2  # of a double-precision instruction
    cache_bytes: int = 16 << 20  # a gather from a larger array goes to memory for each element
    slots_per_miss: int = 1000
    free_slots: int = 4  # for each element, which hide behind its memory traffic
    fewest_threads: int = 1 << 15  # fewer take as long as this many
    # Beyond these a kernel spills registers, or takes long to build.
    most_instructions: int = 1024  # for one point
    most_operands: int = 96
    most_pieces: int = 64
    most_folds: int = 9
    most_slots_in_scan: int = 100
    most_stencil_loads: int = 16  # for each element, of a stencil that is computed inside another
    most_nested_instructions: int = 768  # of such a kernel, over all its pieces
    # An axis this short can be unrolled, so that one thread has all its elements. Where it is
    # innermost, neighbouring threads then load far apart, so the bound is lower.
    longest_unrolled: int = 16
    longest_unrolled_inner: int = 6
    most_unrolled: int = 36  # elements, over all the unrolled axes
    least_unrolling: int = 128  # threads; smaller arrays do not repay a kernel for their shape
    most_vector_terms: int = 1 << 22  # of a matrix times a vector that is computed as a fold
    most_inlined_updates: int = 12  # of small regions in a row; more are written in place
    # A graph whose key has fewer bytes is planned at once: that is quicker than any other way.
    least_remembered_key: int = 400


class MapTuning(NamedTuple):
    """How threads share the points of a map."""

    batch: int = 8  # the most single elements of each operand that a thread has in flight
    # A thread takes as many points at once as these allow.
    held_bytes: int = 128
    copied_instructions: int = 256
    round_points: int = 1 << 20  # that the pieces of a launch do together before they all move on
    minor_share: int = 16  # a body with this many times fewer points than the largest is rolled
    least_row: int = 128  # elements from which padding a row to whole sectors is worth it
    row_batch: int = 4  # the most rows that a thread then takes
    tile_unroll: int = 16  # elements of a tile for each thread, if one 4-byte input is transposed
    tile_bytes: int = 24  # the most that the transposed inputs may take for each element


class FoldTuning(NamedTuple):
    """The order of a fold, and how threads carry it out."""

    # The order is laid out for this many multiprocessors on every device, so it has the same bits.
    units: int = 132
    fewest_per_lane: int = 16  # elements of a segment
    # The groups that each unit should get, and the most elements of a segment for each lane, which
    # bounds rounding errors. Groups of columns have more lanes to merge, so they are longer.
    row_groups: int = 16
    row_most_per_lane: int = 64
    column_groups: int = 8
    column_most_per_lane: int = 128
    unsplit_per_lane: int = 128  # a lane folds this many to spare the second launch
    column_slots: int = 32  # the most threads that lie side by side across the results
    bytes_in_flight: int = 128  # the most that a thread loads at once, over all inputs
    held_bytes: int = 256  # as for a map
    short_row: int = 128  # a lane has few elements of a row this short, so it unrolls little
    least_transposed: int = 1 << 19  # elements from which a transposed operand repays a launch
    # A fold over all pairs gives a thread several results, which needs so many pairs to fill the
    # device and repay a merge, and so many results side by side and elements for each.
    least_pairs: int = 1 << 23
    least_paired: int = 128
    row_cache_bytes: int = 32 << 10  # of group memory, for values that a later pass needs again


class TapeTuning(NamedTuple):
    """How work is interpreted, and when it is compiled instead."""

    enabled: bool = True
    # The parameters of the interpreting kernel. Each launch copies them all.
    words: int = 448
    arrays: int = 24
    most_shared_points: int = 2048  # of a pass that shares a launch, and so one group, with others
    groups_per_unit: int = 16
    # Work is counted in calls, and a call counts once more for each so many points.
    points_per_call: int = 1 << 11
    # Of a graph that recurs, over all its runs. Planning and loading its kernels take milliseconds,
    # and a small call loses about a microsecond on a tape.
    calls_worth_compiling: int = 2048
    calls_worth_planning_first: int = 1 << 14  # in one run; its kernels may even be on disk
