"""The array's methods that are written above the core. Only this table leads from there to here."""

from .._core.delegates import Delegates
from . import exchange, indexing, inspection, pickling, printing, products, spellings, transfer

DELEGATES = Delegates(
    advise=spellings.advise,
    cuda_interface=exchange.cuda_interface,
    describe=printing.describe,
    dlpack_device=exchange.dlpack_device,
    export_dlpack=exchange.export_dlpack,
    get_indexed=indexing.get_indexed,
    matmul=products.multiply_matrices,
    namespace=inspection.namespace_for,
    pickle=pickling.reduce_array,
    set_indexed=indexing.set_indexed,
    to_device=transfer.to_device,
)
