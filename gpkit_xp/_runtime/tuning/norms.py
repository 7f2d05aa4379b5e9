"""The tuning of layernorm, rmsnorm and softmax on `cuda`."""

from typing import NamedTuple


class NormTuning(NamedTuple):
    """A team of threads keeps a slice in registers. A pack is one load, of up to 16 bytes."""

    # Groups that may share a slice, through each other's memory. 1 where there are no clusters.
    max_cluster: int = 8
    # Two groups of this size share a unit, so one loads while the other stores.
    good_threads: int = 512
    # Elements that one thread adds up where a slice outgrows the registers. A slice that needs more
    # goes to the reductions, which spread it over the whole device.
    longest_share: int = 512

    # A row that whole packs do not divide takes smaller packs up to this many, and beyond that
    # treats its edges apart.
    ragged_above_packs: int = 16
    # More threads hide latency better. More packs to a thread mean fewer instructions, which
    # matters in a long row, and where a thread must realign 16-bit gamma and beta.
    packs_per_thread: int = 4
    most_packs_per_thread: int = 8
    long_row_packs: int = 1024
    # So many neighbouring threads fill a line of the cache.
    line_threads: int = 8
    # Teams within a warp share a small group, and from this size on the smaller of the two.
    large_team: int = 16
    large_team_threads: int = 64
    small_team_threads: int = 128
    # Fewer threads with more registers still fit two rows on a unit, and need no cluster.
    roomy_threads: int = 384
    roomy_packs_per_thread: int = 12
    roomy_registers: int = 80
    # Rows from this size on repay being asked into the L2 cache, so far ahead. The size is more
    # than `ragged_above_packs` full packs.
    prefetch_from_row_bytes: int = 512
    prefetch_ahead_bytes: int = 6 << 20

    # What a thread holds of a column, as its registers do: latency against their number.
    column_bytes_per_thread: int = 128
    # Columns that fit one thread each are taken so many to a group.
    short_column_threads: int = 128
    # Shorter ones share the kernel for this length, which saves builds.
    least_column_items: int = 4
