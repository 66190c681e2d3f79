name: checks
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  fast:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/environment
      - run: ./run pytest -m fast

  # A required check must report on every pull request, so steps are skipped, and never the job.
  property-differential:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - id: changes
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          changed=all
          if [ -n "$BASE" ]; then
            changed=$(git diff --name-only "$BASE...HEAD" -- ':!docs' ':!*.md')
          fi
          echo "relevant=${changed:+yes}" >> "$GITHUB_OUTPUT"
      - if: steps.changes.outputs.relevant
        uses: ./.github/actions/environment
      - if: steps.changes.outputs.relevant
        run: ./run pytest -m differential -n auto

  tox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        environment: [checks, git-url, r-conda, r-debian, oldest, neighbours, nn]
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - uses: ./.github/actions/environment
      - if: matrix.environment == 'r-debian'
        run: sudo apt-get update && sudo apt-get install --yes r-base-dev libffi-dev libdeflate-dev libtirpc-dev
      - run: ./run tox run -e ${{ matrix.environment }}
