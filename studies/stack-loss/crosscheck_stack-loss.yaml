# Data: Brownlee (1965), Statistical Theory and Methodology in Science and Engineering, as
# statsmodels.datasets.stackloss has it, which lists it as in the public domain.
analysis_name: Ammonia lost up the stack, with a bootstrap standard error
seed: 1965
data: stackloss.csv
python: {module: loss.py}
r: {script: loss.R}
checks:
  days: {kind: count, equals: 21}
  slope_air_flow: {kind: coefficient, expected_sign: positive, severity: fail}
  rank_correlation: {kind: correlation}
  first_component_share: {kind: variance_explained}
spot_checks:
  - {stat: sd_loss, op: std, column: loss}
tolerance:
  per_key:
    first_loading_air_flow: {abs: true} # a component's sign is arbitrary
stochastic:
  stats: [bootstrap_se_air_flow] # the two languages draw different resamples
metadata:
  python_libs: [numpy, pandas]
