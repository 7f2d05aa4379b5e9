"""The tuning of the factorizations on `cuda`. The order of a matrix is its count of columns."""

from typing import NamedTuple


class BatchedTuning(NamedTuple):
    """Our kernels for stacks, which give each matrix one group of threads."""

    # Up to this order, elimination gives each matrix a thread, whose registers hold it. Chosen by
    # the count of registers, not measured.
    max_tiny_order: int = 6
    max_tiny_complex_order: int = 4

    # cuSOLVER spreads a matrix over the whole device, which pays beyond this order
    max_lone_order: int = 80
    # if there are no more matrices than this.
    few_matrices: int = 3
    # Matrices that outgrow shared memory are worked on in device memory, up to so many elements,
    max_spilled_elements: int = 1 << 18
    # if there are enough of them to beat cuSOLVER, which takes them one by one.
    least_spilled_matrices: int = 16

    # Below these orders Jacobi's method beats the reduction to a tridiagonal matrix: for at most a
    # matrix to a unit, and for more.
    least_tridiagonal: int = 10
    least_tridiagonal_crowded: int = 24
    # The most scratch memory that this reduction is worth, in elements.
    max_tridiagonal_scratch: int = 1 << 26

    # Each group of `solve` factors the matrix anew for its share of the right sides. A share is so
    # many of them, or as many as the order.
    solve_share: int = 128
    # It shrinks to stay in shared memory, or to use idle units, but not below this.
    solve_least_share: int = 16
    # Beyond this order, and these shares for each unit, cuSOLVER's one factorization is quicker.
    solve_refactored_order: int = 32
    solve_shares_per_unit: int = 4

    # A few matrices get all the threads that they can use. Beyond so many for each unit they share
    # it instead, with a thread for so many elements.
    crowded_per_unit: int = 2
    crowded_elements_per_thread: int = 16
    # A team of lanes goes down a column. More lanes shorten that walk, and lengthen its sums.
    rows_per_lane: int = 4
    least_lanes: int = 4
    # Where there are columns enough for all teams of this many lanes, they have no more.
    busy_lanes: int = 16
    # Beyond this, a group takes several matrices in turn, which spreads the cost of its start.
    max_groups_per_unit: int = 1024


class GramQrTuning(NamedTuple):
    """QR and SVD of a tall matrix from its Gram matrix, which takes fewer passes over it."""

    # It pays with so many rows for each column,
    least_aspect: int = 2
    # and with either so many columns or so many elements. Less is quicker in one launch.
    least_columns: int = 16
    least_elements: int = 1 << 14
    # One group factors the Gram matrix. Up to this order that is quick.
    quick_order: int = 160
    # Up to this one it still pays, with so many rows for each column.
    max_order: int = 384
    slow_aspect: int = 400
    # Elements of a float32 matrix that are held in float64 at once: launches against memory.
    chunk_elements: int = 1 << 25


class SolverTuning(NamedTuple):
    """The choice among cuSOLVER's routines."""

    # From this order on, the polar decomposition gives the SVD faster than the QR iteration.
    least_polar_order: int = 65
    # So many right sides take up to four times as long as the next number does, so from this order
    # on they are padded to it.
    slow_widths: range = range(5, 17)
    slow_widths_from_order: int = 1024
    # One call of the batched `eigh` takes no more elements than this, nor more than need this much
    # workspace, or an eighth of the memory limit. That cap is not a measured optimum.
    eigh_batch_elements: int = 1 << 24
    eigh_workspace_bytes: int = 1 << 30
