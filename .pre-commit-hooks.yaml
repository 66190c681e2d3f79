- id: pytest-studies
  name: evidence still holds
  description: Run the fast tier. It imports your studies, so it uses your own environment.
  entry: pytest -m fast -q
  language: system
  pass_filenames: false
  always_run: true
