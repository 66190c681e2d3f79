# Memory of the Nile minima: 1 record, 6 fits.
manifest_id: observational
name: Nile minima, 622 to 1284
mode: observational
source:
  type: csv_series_index
  series:
    - record_id: nile_min
      path: nile_min.csv
      value_column: value
      time_column: year
      missing_policy: error
      metadata: {subject: Roda gauge}
estimators:
  - {name: GPH, family: spectral, target_estimand: long_memory_parameter, params: {n_bootstrap: 50}}
  - name: ModifiedLocalWhittle
    family: spectral
    target_estimand: long_memory_parameter
    params: {n_bootstrap: 50}
    variants:
      - {name: m68, params: {m: 68}}
      - {name: m25, params: {m: 25}}
      - {name: m13, params: {m: 13}}
  - {name: DFA, family: temporal, target_estimand: hurst_scaling_proxy, params: {n_bootstrap: 50}}
  - {name: RS, family: temporal, target_estimand: hurst_scaling_proxy, params: {n_bootstrap: 50}}
metrics: [validity_rate, instability, ci_width, preprocessing_sensitivity, max_variant_drift]
seeds: {global_seed: 3}
