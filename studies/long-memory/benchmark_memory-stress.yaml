manifest_id: memory-stress
name: Breaks and trends that pass for long memory
mode: stress_test
source:
  type: generator_grid
  generators:
    - {family: fGn, params: {H: 0.5, n: 1024}, replicates: 30}
contamination:
  operators:
    - {name: step_change, params: {shift: [0.25, 1.0]}}
    - {name: polynomial_trend, params: {order: 1, strength: 0.5}}
estimators:
  - {name: GPH, family: spectral, target_estimand: hurst_scaling_proxy, params: {n_bootstrap: 0}}
  - name: DFA
    family: temporal
    target_estimand: hurst_scaling_proxy
    params: {n_bootstrap: 0}
    variants:
      - {name: linear, params: {detrend_order: 1}}
      - {name: quadratic, params: {detrend_order: 2}}
metrics: [bias, absolute_estimate_drift, false_positive_lrd_rate]
leaderboards:
  - {name: robustness, mode: stress_test, component_metrics: [absolute_estimate_drift], weights: {absolute_estimate_drift: 1}}
gates:
  # A linear trend makes the profile quadratic, so quadratic DFA removes it, and GPH is fooled.
  - {name: ignores-trend, metric: absolute_estimate_drift, max: 0.01, estimators: ["DFA::quadratic"], where: {contamination_operator: polynomial_trend}}
  - {name: ignores-trend, metric: absolute_estimate_drift, max: 0.01, estimators: [GPH], where: {contamination_operator: polynomial_trend}, expect: fail}
report: {include_raw_exports: false, figure_set: [degradation_curve]}
seeds: {global_seed: 1994}
