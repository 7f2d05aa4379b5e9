from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, overload

_P = ParamSpec("_P")
_R_co = TypeVar("_R_co", covariant=True)

class _EitherKind(Protocol[_P, _R_co]):
    @overload
    def __call__(self, *args: _P.args, **options: _P.kwargs) -> _R_co: ...
    @overload
    def __call__(self, *args: Any, **options: Any) -> Any: ...

def either_kind(function: Callable[_P, _R_co]) -> _EitherKind[_P, _R_co]: ...
