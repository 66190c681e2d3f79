name: Environment
description: Make the environment of ./run.
runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
    - run: ./run true
      shell: bash
