"""The class that provides each family of primitives on `cpu`."""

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
from .control import HostControl
from .factorizations import HostFactorizations
from .gather_scatter import HostGatherScatter
from .products import HostProducts
from .sampling import HostSampling
from .scans import HostScans
from .selection import HostSelection
from .sorts import HostSorts
from .transforms import HostTransforms

PRIMITIVES: Table = {
    Control: HostControl,
    Factorizations: HostFactorizations,
    GatherScatter: HostGatherScatter,
    Products: HostProducts,
    Sampling: HostSampling,
    Scans: HostScans,
    Selection: HostSelection,
    Sorts: HostSorts,
    Transforms: HostTransforms,
}
