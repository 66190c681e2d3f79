# The environment that ./run makes. The R packages are pinned exactly, because the studies
# verify their versions before any fit.
name: pytest-studies
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - hatchling
  - editables
  # The package and its extras
  - pytest=9
  - pytest-xdist=3.8
  - numpy=2.5
  - pandas=3.0
  - scipy=1.18
  - filelock=4
  - threadpoolctl=3
  - rich=15
  - jinja2=3
  - matplotlib-base=3.11
  - hypothesis=6
  - openpyxl=3
  - pyyaml=6
  - pydantic=2
  - cloudpickle=3
  - pywavelets=1
  - pyarrow
  - rdata=1
  - scikit-learn=1
  - nbclient
  - ipykernel
  - rpy2=3.6.8
  - distributed=2026.8
  # The studies
  - statsmodels=0.15
  - r-base=4.5
  - r-tmle=2.1.1
  - r-riskregression=2026.03.11
  - r-survival=3.8_12
  - r-sandwich=3.1_3
  # The checks, the manual and the peers
  - r-fracdiff=1.5_4
  - r-lme4=2.0
  - r-simdesign=2.24
  - mkdocs=1.6
  - ruff=0.16
  - mypy=1.20
  - actionlint=1.7
  - psutil=7
  - tox=4
  # zEpid imports pkg_resources, which later releases lack.
  - setuptools<81
  - pip:
      - import-linter>=2.5,<3
      - playwright>=1.50,<2
      - zepid==0.9.1
