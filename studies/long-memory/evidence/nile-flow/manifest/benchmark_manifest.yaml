# Data: the annual flow of the Nile at Aswan from 1871 to 1970, of Cobb (1978), as R's
# datasets::Nile has it. statsmodels.datasets.nile lists the same series as in the public domain.
manifest_id: nile-flow
name: The memory of the Nile's annual flow
description: The flow fell after 1898, so a large d here may show a break, and not long memory.
mode: observational
source:
  type: csv_series_index
  series:
    - {path: nile_flow.csv, value_column: flow, time_column: year, missing_policy: error}
estimators:
  - name: GPH
    family: spectral
    target_estimand: long_memory_parameter
    variants:
      - {name: usual}
      - {name: wide, params: {m_power: 0.7}}
  - {name: fracdiff, r: "fracdiff::fdGPH", r_field: d, family: spectral, target_estimand: long_memory_parameter}
metrics: [validity_rate, instability, max_variant_drift, pairwise_estimator_disagreement]
gates:
  - {name: agrees-with-r, metric: pairwise_estimator_disagreement, max: 1e-10, estimators: ["GPH::usual__vs__fracdiff"]}
seeds: {global_seed: 1978}
