site_name: pytest-studies
theme: {name: readthedocs, highlightjs: false}
validation: {omitted_files: warn, anchors: warn}
nav:
  - Tutorial: index.md
  - Studies:
      - grids.md
      - answers.md
      - hunt.md
      - comparators.md
      - properties.md
      - red-cells.md
      - verdicts.md
      - stopping.md
      - reuse.md
      - ci.md
      - cluster.md
      - results.md
      - documents.md
  - Other jobs:
      - judge.md
      - crosschecks.md
      - benchmarks.md
  - Shipped studies:
      - studies/index.md
      - studies/point-survival-hazard.md
      - studies/point-treatment-tmle.md
      - studies/logit-separation.md
      - studies/cluster-robust-ols.md
      - studies/learned-rule-value.md
      - studies/zepid-aiptw.md
      - studies/binomial-intervals.md
      - studies/conformal-prediction.md
      - studies/posterior-calibration.md
      - studies/audit.md
  - More:
      - reference.md
      - speed.md
      - architecture.md
