"""The tuning of scans, sorts, counting, selection, gathers, sampling and transfers."""

from typing import NamedTuple


class ScanTuning(NamedTuple):
    """Running sums and products. A line is one row or column; it may be cut into segments."""

    # A scan of so many elements waits, to fuse with its neighbours. A smaller one would gain less
    # than its planning costs.
    least_pending: int = 1 << 19
    # Cutting lines fills the device, and costs a second read. They are cut into so many groups,
    groups_per_unit: int = 32
    # but only if whole lines would give less than one part in this many of them.
    cut_below_share: int = 8
    # What a thread folds at a time. More needs fewer barriers, and more registers.
    thread_bytes: int = 64
    # Loads that a thread has in flight down a column: latency against registers.
    column_loads: int = 8
    # Elements in the segment of a column. A shorter one does not repay its total.
    shortest_segment: int = 64
    # Steps that one thread adds up in order, over which a float sum drifts.
    longest_segment: int = 4096
    # A thread adds up the totals of 2 to this power segments. More saves launches, and slows each.
    least_digit_bits: int = 6

    # Columns that a group walks down together, in one pass. It divides the size of a group.
    strip_columns: int = 32
    # Few strips leave units idle. They need so many for each unit,
    least_strips_per_unit: float = 0.9
    # unless they are at most this many tiles long.
    short_strip_tiles: int = 16
    # A wider strip, with a larger group, wastes less at its edges when rows are not aligned.
    wide_strip_scale: int = 2
    # It also halves the groups, so it needs so many usual strips for each unit.
    wide_from_strips_per_unit: float = 1.5

    # On `cuda`, the chained kernel takes one pass over rows of any length, but must clear its slots
    # first. It gets the rows that are longer than this,
    chained_above: int = 4096
    # unless there are so many of them that a group for each fills the device,
    unchained_rows_per_unit: int = 4
    # and they are shorter than this.
    always_chained_from: int = 1 << 16
    # Its tile. A larger one waits less often for its neighbours, and holds more registers.
    chained_threads: int = 256
    chained_vectors: int = 16  # for each thread
    chained_groups_per_unit: int = 2
    # How many tiles ahead it asks for the source. Too far, and the cache has dropped it again.
    chained_prefetch_tiles: int = 96


class SortTuning(NamedTuple):
    """The merge sort, and the two radix sorts of `cuda`."""

    # Elements for each thread: an odd number. More saves merges, but a tile and its tags must fit
    # the 32 KB of group memory that OpenCL promises.
    items: int = 17
    items_of_8_bytes: int = 11
    # With more groups than run at once, a launch that finds all their splits repays itself.
    resident_groups_per_unit: int = 8
    # So many elements repay a radix sort's many launches.
    radix_from: int = 1 << 21

    # The tile of our own radix sort. A larger one writes longer runs, but has to fit 48 KB and the
    # registers.
    radix_threads: int = 384
    radix_items: int = 22  # for each thread
    radix_tagged_items: int = 18
    radix_items_of_8_bytes: int = 11
    radix_groups_per_unit: int = 2
    # Each group that counts digits ends with a thousand atomic additions, so few do.
    radix_counting_groups_per_unit: int = 3
    # A row that takes fewer merges would leave much of a tile empty.
    radix_least_merges: int = 2
    # It must beat the merge sort, whose first kernel takes as long as so many merges. A pass takes
    # as long as a merge of elements that are longer by so many bytes.
    merges_per_tile_sort: int = 2
    rank_bytes: int = 4

    # CUB takes one row at a time, so each of several rows has to fill the device.
    cub_rows_from: int = 1 << 22
    # The kernels that move NaN last mostly end at once, so they have no more groups than this.
    nan_groups_per_unit: int = 8


class HistogramTuning(NamedTuple):
    """Finding the range of a vector, and counting its values in a table."""

    # Up to this many elements are sorted in one launch, which is quicker than counting them.
    counted_above: int = 2048
    # Loads that a thread has in flight: latency against registers. Radix keys are made likewise.
    items: int = 8
    # More groups hide latency, but each has a result or a table of its own to hand in.
    groups_per_unit: int = 8
    # Values that a group counts on its own: fewer atomics on the table, for more group memory.
    slots: int = 1024
    # Floats are counted in up to so many even bins, all in group memory. More are summed by index.
    most_even_bins: int = 4096


class RankTuning(NamedTuple):
    """Finding the elements of given ranks, and partitions. Reasoned, not measured."""

    # A row of up to this length is sorted on the chip in one launch, which is quicker.
    selected_above: int = 2816
    # Each rank has 1 KB of counts in group memory, of which OpenCL promises 32. More are sorted.
    most_ranks: int = 24
    # Loads that a thread has in flight: latency against registers.
    items: int = 8
    # Groups share the rows until there are so many. More hide latency, but each hands in counts.
    groups_per_unit: int = 4
    # A row of so many tiles keeps one group, which then needs one launch for all its passes.
    whole_row_tiles: int = 8


class ScatterAddTuning(NamedTuple):
    """Sums by index. Reasoned, not measured."""

    # Loads that a thread has in flight: latency against registers.
    items: int = 8
    # Sums of 8 bytes that a group keeps on its own. OpenCL promises room for no more.
    slots: int = 4096
    # Each group clears and hands in those sums, so it should load so many times,
    least_turns: int = 2
    # and there should be no more groups than run at once, which registers limit.
    groups_per_unit: int = 3
    # With more rows than this for each index, sorting the indices beats a sum for every row.
    rows_per_index: int = 16


class SelectionTuning(NamedTuple):
    """Selection by a mask."""

    # More groups hide latency, but each adds up the counts of those before it.
    groups_per_unit: int = 8
    # What a thread loads before it stores: latency against registers.
    batch_bytes: int = 16


class GatherTuning(NamedTuple):
    """Gather and scatter."""

    # A gather of up to this many bytes checks its indices as it goes, which saves a launch. A
    # larger one has them checked first, so that the host need not wait for all of it.
    self_checking_bytes: int = 1 << 22
    # Indices that are a part of an array have the range of all of it found, up to this many bytes,
    # which take about as long as a launch. Its other parts then need no check. Not measured.
    surveyed_bytes: int = 1 << 23
    # Loads that a thread has in flight: latency against registers.
    indices: int = 8
    words: int = 4
    words_of_16_bytes: int = 2


class SamplingTuning(NamedTuple):
    """Random numbers. No value here changes the stream of a seed."""

    # Beyond so many groups, a thread takes several blocks, which spreads the cost of its start.
    groups_per_unit: int = 64
    # Elements that `cpu` makes at a time: a multiple of 4, with temporaries that stay in the cache.
    host_chunk: int = 1 << 15


class TransferTuning(NamedTuple):
    """Copies to and from the host. Sizes are in bytes."""

    # From this size on, a device transposes a Fortran-ordered array faster than the host does.
    transpose_on_device_from: int = 1 << 20
    # Integers up to this size have their range noted, which spares a gather by them its wait.
    ranged_upload: int = 32 << 10

    # `cuda` reads the rest once, at its first copy.
    # So much repays another thread. A smaller upload is left to the driver.
    thread_share: int = 1 << 20
    # Below this, the calls to the driver for a chunk cost more than overlap saves.
    least_chunk: int = 512 << 10
    # A download up to this size goes through one pinned buffer, and wakes no thread.
    small_download: int = 256 << 10
    # One up to this size, a multiple of 4, is made by a kernel. That saves 1 us, or 9 us behind a
    # kernel that is still running, but the host takes longer to read what it delivers.
    most_by_courier: int = 512
    # Loading that kernel takes a while, so it waits until there have been so many such downloads.
    courier_after: int = 64
