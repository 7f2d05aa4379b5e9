"""The class that provides each family of primitives on `opencl`.

It has no maths libraries, so factorizations and transforms go through the host.
"""

from ..._runtime.backend import Table
from ..._runtime.primitives.control import Control
from ..._runtime.primitives.factorizations import Factorizations
from ..._runtime.primitives.gather_scatter import GatherScatter
from ..._runtime.primitives.products import Products
from ..._runtime.primitives.sampling import Sampling
from ..._runtime.primitives.scans import Scans
from ..._runtime.primitives.selection import Selection
from ..._runtime.primitives.sorts import Sorts
from ..._runtime.primitives.transforms import Transforms
from ..cpu.factorizations import HostFactorizations
from ..cpu.transforms import HostTransforms
from ..gpu.gather_scatter import GpuGatherScatter
from ..gpu.products import GpuProducts
from ..gpu.sampling import GpuSampling
from ..gpu.scans import GpuScans
from ..gpu.selection import GpuSelection
from ..gpu.sorts import GpuSorts
from .control import OpenCLControl

PRIMITIVES: Table = {
    Control: OpenCLControl,
    Factorizations: HostFactorizations,
    GatherScatter: GpuGatherScatter,
    Products: GpuProducts,
    Sampling: GpuSampling,
    Scans: GpuScans,
    Selection: GpuSelection,
    Sorts: GpuSorts,
    Transforms: HostTransforms,
}
