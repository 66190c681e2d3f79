"""Our tables' text."""

import numpy as np
import pandas as pd
import pytest

from pytest_studies.evidence import csvfile


@pytest.mark.parametrize("count", [0, 9, 2**13, 20_000])
def test_a_table_of_any_length_is_spelled_as_pandas_would_and_read_back_exactly(tmp_path, count):
    rng = np.random.default_rng(0)
    edges = [0.0, -0.0, 1e-5, 1e-4, 1e15, 1e16, 5e-324, np.inf, np.nan]
    frame = pd.DataFrame(
        {
            "scenario": np.resize(np.array(["a,b", "NA"], object), count),
            "any": rng.integers(0, 2**63, count).view(float),
            "edges": np.resize(edges, count),
        }
    )
    assert csvfile.text_of(frame) == frame.to_csv(index=False, lineterminator="\n")
    csvfile.write(frame, tmp_path / "rows.csv.gz")
    read = csvfile.read(tmp_path / "rows.csv.gz")
    pd.testing.assert_frame_equal(read, frame, check_exact=True, check_dtype=False)
