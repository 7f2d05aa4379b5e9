"""The numbers that were chosen by measurement, in one record for each architecture.

A backend holds its record as `tuning`, and reads it at the call or when it makes a plan. Facts of
the hardware, limits of a kernel or a library, and bounds on accuracy stay beside the code that
needs them. The defaults are Hopper's values. A "unit" is a compute unit: a multiprocessor.
"""

from typing import NamedTuple

from .algorithms import (
    GatherTuning,
    HistogramTuning,
    RankTuning,
    SamplingTuning,
    ScanTuning,
    ScatterAddTuning,
    SelectionTuning,
    SortTuning,
    TransferTuning,
)
from .compiler import FoldTuning, FusionTuning, MapTuning, TapeTuning
from .linalg import BatchedTuning, GramQrTuning, SolverTuning
from .norms import NormTuning
from .products import (
    ApplyTuning,
    CudaMatmulTuning,
    Fp8Tuning,
    GramTuning,
    MatmulTuning,
    QuantizeTuning,
    SkinnyTuning,
)


class Tuning(NamedTuple):
    """What one architecture is tuned to."""

    measured_on: str | None  # the card; None if the numbers are borrowed from another architecture
    group_size: int = 256  # threads in the usual group. A backend reads it once, when it starts
    has_fast_float64: bool = True  # if not, the work of float32 calls keeps out of float64

    fusion: FusionTuning = FusionTuning()
    map: MapTuning = MapTuning()
    fold: FoldTuning = FoldTuning()
    tape: TapeTuning = TapeTuning()
    scan: ScanTuning = ScanTuning()
    sort: SortTuning = SortTuning()
    histogram: HistogramTuning = HistogramTuning()
    ranks: RankTuning = RankTuning()
    scatter_add: ScatterAddTuning = ScatterAddTuning()
    selection: SelectionTuning = SelectionTuning()
    gather: GatherTuning = GatherTuning()
    sampling: SamplingTuning = SamplingTuning()
    transfer: TransferTuning = TransferTuning()
    matmul: MatmulTuning = MatmulTuning()

    # Only `cuda` reads these.
    cuda_matmul: CudaMatmulTuning = CudaMatmulTuning()
    skinny: SkinnyTuning = SkinnyTuning()
    skinny_gram: GramTuning = GramTuning()
    skinny_apply: ApplyTuning = ApplyTuning()
    fp8: Fp8Tuning = Fp8Tuning()
    quantize: QuantizeTuning = QuantizeTuning()
    batched: BatchedTuning = BatchedTuning()
    gram_qr: GramQrTuning = GramQrTuning()
    solver: SolverTuning = SolverTuning()
    norm: NormTuning = NormTuning()


HOPPER = Tuning(measured_on="NVIDIA H200")

# No other architecture was measured. `cuda/cards.py` fits Hopper's numbers to other NVIDIA GPUs.
OPENCL_GPU = HOPPER._replace(measured_on=None, scan=HOPPER.scan._replace(wide_strip_scale=1))
OPENCL_CPU = OPENCL_GPU._replace(group_size=64)
HOST = HOPPER._replace(measured_on=None)
