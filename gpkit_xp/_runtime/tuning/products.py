"""The tuning of matrix products. A product is (m, k) by (k, n), and has m * n * k terms."""

from typing import NamedTuple


class MatmulTuning(NamedTuple):
    """The portable kernels, which `cuda` uses for integers."""

    # Up to this k, small matrices get a thread for each element, which needs no staging.
    direct_depth: int = 64
    # The same where there are elements enough to fill the device, and so to hide long loops.
    direct_depth_crowded: int = 1024
    # So many groups fill the device. Where there are fewer tiles, k is cut into spans,
    groups_per_unit: int = 8
    # of at least this length, because their sums make a round trip through memory.
    shortest_span: int = 256
    # Group memory for the operands. More saves barriers, but fewer groups then share a unit.
    staged_bytes: int = 20 << 10
    # A large product has a kernel of its own with unrolled loops, and for sums of 4 bytes, tiles of
    # twice the side. It needs so many rows and columns for each thread along a tile, and this k.
    large_extent_per_thread: int = 32
    large_depth: int = 64
    # It stages so much of k at a time. More saves barriers, and makes more code.
    large_stage_depth: int = 16
    # Sums of spans that one thread adds up: latency against a longer exchange between threads.
    finish_spans_per_thread: int = 4
    # But a group takes at least so many neighbouring elements, to use whole sectors.
    finish_least_elements: int = 8


class CudaMatmulTuning(NamedTuple):
    """When cuBLASLt gets a product, and how."""

    # Up to this k and these terms in all, a thread for each element is done before cuBLASLt would
    # have started.
    direct_depth: int = 64
    direct_terms: int = 1 << 21
    # So is a stack of any size with so few terms in a matrix: cuBLASLt spends a whole tile on each.
    tiny_matrix_terms: int = 1 << 10
    # From these terms and this least extent on, the fast kernels repay aligned copies.
    padded_terms: int = 1 << 29
    padded_extent: int = 32
    # Scratch memory that cuBLASLt may use, which lets it split k.
    workspace_bytes: int = 32 << 20


class SkinnyTuning(NamedTuple):
    """When a product of tall, narrow matrices takes our kernels instead of cuBLASLt."""

    # They sum on the float64 tensor cores.
    enabled: bool = True
    # The length of the long axis from which reading the operands is all that takes time.
    least_length: int = 1 << 14
    # From so many columns on, cuBLASLt does well in float64, or by columns.
    wide_columns: int = 64
    # Even then it is slow for a float64 `u.T @ v` where v has from 2 to this many columns.
    few_columns: int = 8
    # Every group of skinny_gram writes a whole result, so the operands must be this much larger.
    least_operands_per_result: int = 1024
    # Shared memory that the groups of a unit may fill. The rest is its cache.
    staged_bytes: int = 220 << 10


class GramTuning(NamedTuple):
    """The tiling of `u.T @ v`. The terms are those of csrc/cuda/linalg/skinny_gram.h."""

    # Warps on a unit, whose sums fill its registers. A result with more tiles goes to cuBLASLt.
    max_warps: int = 20
    # A tile of up to so many tensor-core products leaves room to load straight into registers:
    direct_products: int = 2
    # so many of them for each thread, in at most so many steps, with so many warps in a group.
    direct_registers: int = 24
    direct_steps: int = 8
    direct_warps: int = 16
    # Otherwise the operands are staged. More stages hide more latency, but each is shorter.
    stages_alone: int = 3  # where a group has a unit to itself
    stages_paired: int = 4  # where two share it
    # Warps in a group with one or two tiles. More would each have too few rows of a stage.
    few_tile_warps: int = 8


class ApplyTuning(NamedTuple):
    """The tiling of `x @ w`. The terms are those of csrc/cuda/linalg/skinny_apply.h."""

    # What a thread has in flight for each row: latency against registers.
    load_bytes: int = 64
    max_loads: int = 8

    # With up to so many strips the product is light: memory is its limit, and small groups do best.
    light_strips: int = 4
    light_threads: int = 256
    # A w that needs more shared memory would leave too few groups on a unit.
    light_weight_bytes: int = 48 << 10
    # Short rows are taken up to so many tiles at a time, to keep loads in flight.
    light_tiles: int = 2
    # Groups on a unit, for one, two, and more sets of sums in a thread.
    light_resident: tuple[int, int, int] = (4, 3, 2)
    # More waves of groups even out the work, but each group stages w anew.
    light_waves: int = 4
    one_strip_waves: int = 16

    # Beyond that the tensor cores are the limit. cuBLASLt wins with more strips or a lesser k.
    max_strips: int = 16
    heavy_least_depth: int = 32
    # The sums fill the registers, so with over half of those strips a group has fewer threads.
    heavy_threads: int = 512
    heaviest_threads: int = 384


class TimedTiling(NamedTuple):
    """A tiling of csrc/cuda/fp8/fp8_gemm.h, and what one tile of it takes."""

    macros: tuple[int, int, int, int, int, int]  # the fields of `Tiling` in cuda/fp8/tiles.py
    step_nanoseconds: int
    other_nanoseconds: int


class Fp8Tuning(NamedTuple):
    """The scaled product of FP8 matrices."""

    # From this m on, cuBLASLt is the faster with scales per row and column.
    library_rows: int = 512
    # As PyTorch offers. With more, cuBLASLt may split k through memory.
    workspace_bytes: int = 1 << 20
    # Rows whose tiles are walked together. More share more of b in the L2 cache, and less of a.
    band_rows: int = 2048
    # The cost model. A larger tile loads less for each term, and wastes more at the edges.
    l2_bytes_per_nanosecond: int = 10_000
    tilings: tuple[TimedTiling, ...] = (
        TimedTiling((128, 256, 128, 2, 1, 3), 630, 1400),
        TimedTiling((128, 256, 128, 1, 1, 4), 640, 1100),
        TimedTiling((128, 192, 192, 1, 1, 5), 485, 850),
        TimedTiling((128, 160, 160, 1, 1, 6), 425, 750),
        TimedTiling((128, 128, 128, 1, 1, 7), 345, 500),
        TimedTiling((128, 64, 64, 1, 1, 9), 225, 500),
        TimedTiling((128, 64, 64, 1, 2, 8), 222, 600),
        # These leave room for a second block, in which the next launch sets itself up.
        TimedTiling((64, 64, 64, 1, 1, 6), 150, 400),
        TimedTiling((64, 32, 32, 1, 1, 8), 130, 400),
    )
    # Off Hopper: a tile's rows and columns and a warp's strips of 16 rows, the largest first. With
    # two strips a warp reads half as much of shared memory for each term.
    warp_tilings: tuple[tuple[int, int, int], ...] = (
        (256, 128, 2),
        (128, 128, 1),
        (64, 128, 1),
        (64, 64, 1),
        (64, 32, 1),
    )
    # More stages hide more of the memory's latency, and leave no room for a second block.
    most_warp_stages: int = 4


class QuantizeTuning(NamedTuple):
    """The FP8 quantizer, in which a team of threads holds a block of the array in registers."""

    # Elements that a thread should hold, if it can load runs of them and if it cannot. More means
    # less exchange between threads, and more registers.
    held_in_runs: int = 32
    held_singly: int = 8
    # A block that needs a larger team or more for each thread is read twice, by the core's ops.
    max_team: int = 512
    max_held: int = 64
    # Small teams share a group of this many threads.
    least_threads: int = 256
