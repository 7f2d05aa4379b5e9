"""Everything that is not in the standard."""

import importlib.util as _importlib_util
import typing as _typing

from .._spec import dtypes as _dtypes
from .._spec.dtypes import float16
from .._spec.errors import CompileError, DeviceError, HostCopyError, HostCopyWarning, LinAlgError
from . import random
from ._activations import gelu, relu, rsqrt, sigmoid
from ._devices import (
    empty_cache,
    get_device_capabilities,
    get_device_info,
    is_cuda_available,
    is_nvrtc_available,
    memory_info,
    set_memory_limit,
)
from ._explain import Line, Report, Step, explain
from ._fp8 import dequantize_fp8, fp8_scale_shapes, is_fp8_available, matmul_fp8, quantize_fp8
from ._fp8_linear import linear_bias_gelu_fp8
from ._jit import jit
from ._linear import bias_add_inplace, linear_bias_gelu, matmul
from ._norms import layernorm, rmsnorm, softmax
from ._runtime import (
    Device,
    counters,
    default_device,
    evaluate,
    exclusive,
    from_numpy,
    host_copies,
    synchronize,
    to_numpy,
)
from ._safetensors import load_safetensors, save_safetensors
from ._streams import Event, Stream

__all__ = [
    "CompileError", "Device", "DeviceError", "Event", "HostCopyError", "HostCopyWarning",
    "LinAlgError", "Line", "Report", "Step", "Stream",
    "bias_add_inplace", "counters", "default_device", "dequantize_fp8", "empty_cache", "evaluate",
    "exclusive", "explain", "float16", "fp8_scale_shapes", "from_numpy", "gelu",
    "get_device_capabilities", "get_device_info", "host_copies", "is_cuda_available",
    "is_fp8_available", "is_nvrtc_available", "jit", "layernorm", "linear_bias_gelu",
    "linear_bias_gelu_fp8", "load_safetensors", "matmul", "matmul_fp8", "memory_info",
    "quantize_fp8", "random", "relu", "rmsnorm", "rsqrt", "save_safetensors", "set_memory_limit",
    "sigmoid", "softmax", "synchronize", "to_numpy",
]  # fmt: skip

# These import the optional package ml_dtypes, so they are made on first use.
_ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")

if _typing.TYPE_CHECKING:
    bfloat16: _dtypes.DType
    float8_e4m3fn: _dtypes.DType
    float8_e5m2: _dtypes.DType
else:

    def __getattr__(name: str) -> _dtypes.DType:
        if name not in _ML_DTYPES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, _dtypes.from_name(name))


def __dir__() -> list[str]:
    return [*__all__, *(_ML_DTYPES if _importlib_util.find_spec("ml_dtypes") else ())]
