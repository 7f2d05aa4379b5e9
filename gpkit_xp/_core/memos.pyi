from typing import Any

from .._runtime.view import View

def memo_of(view: View) -> dict[str, Any]: ...
