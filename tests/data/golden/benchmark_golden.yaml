manifest_id: frozen
name: A benchmark that must not move
mode: stress_test
source:
  type: generator_grid
  generators:
    - {family: fGn, params: {H: [0.5, 0.8], n: 256}, replicates: 6, stress_replicates: 4}
    - {family: noise, python: "parts.py:noise", params: {n: 200}, replicates: 5, interval_replicates: 3}
contamination: {operators: [{name: outliers, params: {rate: 0.02, amplitude: 3}}]}
preprocessing: {operators: [{name: polynomial_detrend}]}
estimators:
  - name: DFA
    target_estimand: hurst_scaling_proxy
    params: {n_bootstrap: 12, ci_method: block_percentile, ci_levels: [0.8, 0.95]}
    variants: [{name: fine, params: {min_scale: 4}}, {name: coarse, params: {min_scale: 8}}]
  - {name: GPH, target_estimand: hurst_scaling_proxy, params: {n_bootstrap: 12, ci_method: fgn_basic}}
  - {name: lag, python: "parts.py:lag_one", target_estimand: hurst_scaling_proxy}
metrics: [bias, rmse, coverage, coverage_error, paired_mae_ratio, correction_drift, max_variant_drift]
uncertainty: {n_bootstrap: 50, metrics: [rmse], paired: true}
leaderboards: [{mode: stress_test, component_metrics: [rmse, bias], weights: {rmse: 0.6, bias: 0.4}}]
gates:
  - {metric: bias, within: 0.15, estimators: [lag], where: {preprocessing_role: raw}}
  - {metric: bias, within: 0.1, scope: global}
  - {metric: coverage, min: 0.5, scope: global}
  - {metric: rmse, max: 0.1, estimators: [GPH], where: {H: 0.8}, expect: fail}
report: {include_raw_exports: false}
seeds: {global_seed: 7}
