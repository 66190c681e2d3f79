"""pandas and SciPy, imported when they are first used.

They take half a second, and a fit process needs neither unless the user's code does.
"""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

__all__ = ["is_labelled", "pd", "special"]


class _Deferred:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        # Tools that look a module's variables over ask for these.
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, found := getattr(importlib.import_module(self._module), name))
        return found


if TYPE_CHECKING:
    import pandas as pd
    from scipy import special
else:
    pd, special = _Deferred("pandas"), _Deferred("scipy.special")


def is_labelled(value: object) -> bool:
    """Whether it is a Series or a DataFrame."""
    return "pandas" in sys.modules and isinstance(value, pd.Series | pd.DataFrame)
