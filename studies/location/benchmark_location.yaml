# A benchmark that uses none of the long-memory pack: its generator and estimators are plain functions.
manifest_id: location
name: Estimators of location under outliers
mode: stress_test
source:
  type: generator_grid
  generators:
    - {family: normal, python: "location.py:normal", params: {n: 100}, replicates: 60}
contamination:
  operators:
    - {name: gross_errors, python: "location.py:gross_errors", params: {share: [0.05, 0.15]}}
estimators:
  - {name: mean, python: "location.py:mean", batch: true, target_estimand: centre}
  - {name: median, python: "numpy:median", target_estimand: centre}
  - {name: hodges_lehmann, r: "../../r/hodges_lehmann.R:hodges_lehmann", target_estimand: centre}
metrics: [bias, rmse, absolute_estimate_drift]
leaderboards:
  - {name: robustness, mode: stress_test, component_metrics: [rmse], weights: {rmse: 1}}
gates:
  - {name: unbiased-when-clean, metric: bias, within: 0.1, where: {stress_role: clean}}
  - {name: resists, metric: bias, within: 0.4, estimators: [median], where: {stress_role: contaminated}}
  - {name: resists, metric: bias, within: 0.4, estimators: [mean], where: {stress_role: contaminated}, expect: fail}
report: {include_raw_exports: false, figure_set: [degradation_curve]}
seeds: {global_seed: 1963}
