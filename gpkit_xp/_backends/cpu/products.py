"""Matrix products on NumPy."""

import numpy as np

from ..._runtime.backend import Backend
from ..._runtime.primitives.products import Products
from ..._runtime.view import View
from ..._spec import dtypes
from ..._spec.host_maths import convert


class HostProducts(Products[Backend]):
    def matmul(self, out: View, a: View, b: View, *, use_tf32: bool = False) -> None:
        if not out.size:
            return
        self.backend.calling()
        with np.errstate(all="ignore"):
            if out.dtype in dtypes.HALF:
                first, second = (convert(view.numpy(), dtypes.float32) for view in (a, b))
                out.numpy()[...] = convert(first @ second, out.dtype)
            else:
                np.matmul(a.numpy(), b.numpy(), out=out.numpy())
        self.backend.called("matmul", out, a, b)
