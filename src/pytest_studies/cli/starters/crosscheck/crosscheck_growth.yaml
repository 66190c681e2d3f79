analysis_name: Growth against dose
data: growth.csv # made-up numbers
python: {module: analysis.py}
# To compare with R as well, which needs R and the extra `r`, take the # off the next line.
# r: {script: analysis.R}
transform_checks:
  - {kind: no_duplicate_rows}
checks:
  n: {kind: count, equals: 8}
  slope: {kind: coefficient, expected_sign: positive, severity: fail}
  correlation: {kind: correlation}
spot_checks:
  - {stat: mean_growth, op: mean, column: growth}
