"""Stata's and R's own files, whose columns have their types already."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from pytest_studies.errors import StudyError


def _of_r(path: Path) -> Any:
    import rdata

    return rdata.read_rds(path)


READERS = {".dta": pd.read_stata, ".rds": _of_r}


def read(path: Path) -> pd.DataFrame:
    """A labelled value or a factor is its label."""
    try:
        # A tibble's class, for one, is warned of and changes nothing.
        with warnings.catch_warnings(action="ignore"):
            frame = READERS[path.suffix.lower()](path)
    except OSError:
        raise
    except Exception as error:
        raise StudyError(f"it cannot be read as a {path.suffix} file: {error}") from None
    if not isinstance(frame, pd.DataFrame):
        raise StudyError("it holds no data frame. Save one, such as the replicates' own")
    plain = dict.fromkeys(frame.select_dtypes("category"), object)
    frame = frame.astype(plain).rename(columns=str).reset_index(drop=True)
    # Stata stores 0.1 in single precision, and means 0.1.
    return frame.assign(
        **{k: frame[k].astype(str).astype(float) for k in frame.select_dtypes("float32")}
    )
