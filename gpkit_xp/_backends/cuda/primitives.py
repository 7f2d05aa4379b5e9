"""The class that provides each family of primitives on `cuda`."""

from ..._runtime.backend import Table
from ..._runtime.primitives.control import Control
from ..._runtime.primitives.factorizations import Factorizations
from ..._runtime.primitives.fp8 import Fp8
from ..._runtime.primitives.gather_scatter import GatherScatter
from ..._runtime.primitives.norms import Norms
from ..._runtime.primitives.products import Linear, Products
from ..._runtime.primitives.sampling import Sampling
from ..._runtime.primitives.scans import Scans
from ..._runtime.primitives.selection import Selection
from ..._runtime.primitives.sorts import Sorts
from ..._runtime.primitives.transforms import Transforms
from ..gpu.sampling import GpuSampling
from ..gpu.scans import GpuScans
from ..gpu.selection import GpuSelection
from .control import CudaControl
from .fft.transforms import CudaTransforms
from .fp8.products import CudaFp8
from .gather_scatter import CudaGatherScatter
from .linalg.factorizations import CudaFactorizations
from .matmul.linear import CudaLinear
from .matmul.products import CudaProducts
from .norms import CudaNorms
from .sorts import CudaSorts

PRIMITIVES: Table = {
    Control: CudaControl,
    Factorizations: CudaFactorizations,
    Fp8: CudaFp8,
    GatherScatter: CudaGatherScatter,
    Linear: CudaLinear,
    Norms: CudaNorms,
    Products: CudaProducts,
    Sampling: GpuSampling,
    Scans: GpuScans,
    Selection: GpuSelection,
    Sorts: CudaSorts,
    Transforms: CudaTransforms,
}
