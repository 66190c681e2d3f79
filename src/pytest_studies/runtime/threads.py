"""Holding the numerical libraries to one thread."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import Any

from threadpoolctl import ThreadpoolController


@functools.lru_cache(1)
def _controller(modules: int) -> Any:
    """Finding the libraries is slow, so it is done again only once more has been imported."""
    return ThreadpoolController()


def one_thread() -> contextlib.AbstractContextManager[object]:
    limit: contextlib.AbstractContextManager[object] = _controller(len(sys.modules)).limit(limits=1)
    return limit
