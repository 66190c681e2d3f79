import hypothesis

pytest_plugins = ["pytester"]

# The same examples on every run, so that a red build is never a matter of luck.
hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50
)
hypothesis.settings.load_profile("seeded")
