# Which of three estimators of the Hurst exponent is the most accurate on fractional Gaussian noise?
manifest_id: hurst
name: Three estimators of the Hurst exponent
mode: ground_truth
source:
  type: generator_grid
  generators:
    - family: fGn
      params: {H: [0.5, 0.7], n: 1024} # a list is an axis of the grid
      replicates: 60
estimators:
  - {name: DFA, target_estimand: hurst_scaling_proxy, params: {n_bootstrap: 0}}
  - {name: GPH, target_estimand: hurst_scaling_proxy, params: {ci_method: normal}}
  - {name: LocalWhittle, target_estimand: hurst_scaling_proxy, params: {ci_method: normal}}
metrics: [bias, rmse, coverage, validity_rate]
leaderboards:
  - name: accuracy
    mode: ground_truth
    component_metrics: [rmse, bias]
    weights: {rmse: 0.7, bias: 0.3}
gates:
  - {metric: bias, within: 0.1}
report: {include_raw_exports: false}
seeds: {global_seed: 1}
