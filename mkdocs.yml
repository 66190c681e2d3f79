site_name: pytest-studies
theme: {name: readthedocs, highlightjs: false}
validation: {omitted_files: warn, anchors: warn}
exclude_docs: "*.py"
extra_css: [tables.css]
nav:
  - Start: index.md
  - Three paths:
      - one-line.md
      - grids.md
      - registered.md
      - coming-from.md
  - Methods:
      - answers.md
      - hunt.md
      - batched.md
      - comparators.md
      - properties.md
  - Results:
      - verdicts.md
      - stopping.md
      - red-cells.md
      - results.md
  - Evidence:
      - ci.md
      - reuse.md
      - documents.md
      - cluster.md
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
  - Reference:
      - glossary.md
      - api.md
      - reference.md
      - speed.md
      - architecture.md
