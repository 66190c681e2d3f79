manifest_id: memory-accuracy
name: Accuracy and coverage of estimators of long memory
description: The two spectral estimators have a normal theory, and DFA has a bootstrap from a fitted model.
mode: ground_truth
source:
  type: generator_grid
  generators:
    - {family: ARFIMA, params: {d: [0.0, 0.3], n: 2048}, replicates: 100}
estimators:
  - {name: GPH, family: spectral, target_estimand: long_memory_parameter, params: {ci_method: normal}}
  - {name: LocalWhittle, family: spectral, target_estimand: long_memory_parameter, params: {ci_method: normal}}
  - {name: DFA, family: temporal, target_estimand: long_memory_parameter, params: {n_bootstrap: 50}}
metrics: [bias, rmse, coverage]
uncertainty: {metrics: [rmse], paired: true}
leaderboards:
  - {name: accuracy, mode: ground_truth, component_metrics: [rmse, coverage], weights: {rmse: 0.6, coverage: 0.4}}
gates:
  - {metric: bias, within: 0.06}
report: {include_raw_exports: false, figure_set: [benchmark_uncertainty_intervals]}
seeds: {global_seed: 1983}
