"""Lengths of time in words."""

from __future__ import annotations

import math


def duration(seconds: float) -> str:
    minutes, whole = divmod(math.ceil(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min {whole:02} s" if minutes else f"{whole} s"
