manifest_id: default-intervals
name: Do the default intervals of the long-memory estimators cover?
description: >-
  These are the estimators that give an interval by default, under their main names. Each gate pools
  the ten cells. `python benchmarks intervals` gates each cell, on 4,000 replicates.
mode: ground_truth
source:
  type: generator_grid
  generators:
    - {family: fGn, params: {H: [0.5, 0.6, 0.7, 0.8, 0.9], n: 1024}, replicates: 200}
    - {family: ARFIMA, params: {d: [0.0, 0.1, 0.2, 0.3, 0.4], n: 1024}, replicates: 200}
estimators:
  - {name: DFA, target_estimand: hurst_scaling_proxy}
  - {name: GPH, target_estimand: hurst_scaling_proxy}
  - {name: LocalWhittle, target_estimand: hurst_scaling_proxy}
metrics: [coverage]
gates:
  - {metric: coverage, min: 0.92, max: 0.98, scope: global}
report: {include_raw_exports: false}
seeds: {global_seed: 1968}
