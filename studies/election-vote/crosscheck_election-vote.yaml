# Data: the 1996 American National Election Study, as statsmodels.datasets.anes96 has it, which
# lists it as in the public domain. Six of its columns are kept.
analysis_name: Expected vote in 1996 by ideology, among independents and weak partisans
data: anes96.csv
python: {module: vote.py}
r: {script: vote.R}
transform_checks:
  - {kind: row_count, at_least: 500}
  - {kind: range, column: PID, min: 1, max: 5}
checks:
  n: {kind: count}
  n_dole: {kind: count}
  n_clinton: {kind: count}
  converged: {kind: converged}
  fit.estimate[selfLR]: {kind: coefficient, expected_sign: positive, severity: fail}
  p_selfLR: {kind: p_value}
  pseudo_r2: {kind: r_squared}
  residual_sum: {kind: residual_sum, column: vote}
group_checks:
  - {kind: sum_to_n, keys: [n_dole, n_clinton], n: analysed}
spot_checks:
  - {stat: mean_age_independent, op: mean, column: age, where: {column: PID, equals: 3}}
metadata:
  python_libs: [statsmodels]
