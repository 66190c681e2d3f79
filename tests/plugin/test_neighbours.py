"""The plugin beside others. `tox run -e neighbours` installs them."""

import pytest


@pytest.mark.parametrize(
    ("plugin", "flags"),
    [
        ("pytest", ["--import-mode=importlib"]),
        ("pytest_cov", ["--cov=.", "-n", "2"]),
        ("pytest_timeout", ["--timeout=3"]),
        ("pytest_randomly", ["-p", "randomly", "--randomly-seed=7", "-n", "2"]),
    ],
)
def test_a_study_runs_and_passes_its_fast_tier(project, plugin, flags):
    pytest.importorskip(plugin)
    slow = "from sibling import PAUSE\ndef fit(x):\n    time.sleep(PAUSE)\n    return mean(x)"
    project.write("sibling.py", "PAUSE = 0.003").study(slow)
    assert project.run(*flags).green().outcomes("truth") == {"passed"}
    assert project.fast(*flags).green().outcomes("probe") == {"passed"}
