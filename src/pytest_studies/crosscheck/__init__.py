"""Cross-checks: one analysis in Python and in R, verified in six phases."""
