"""Every exact method of the panel passes at the default margins, and no broken twin does.

`python benchmarks panel` runs them all as studies, and on many seeds.
"""

import pytest
from panel import ALPHAS, PANEL, verdict
from support import ROOT


@pytest.mark.parametrize("name", PANEL)
def test_the_exact_method_passes_and_its_twin_does_not(name):
    for alpha in ALPHAS:
        assert verdict(name, alpha, "exact", 0, bootstrap_replicates=300) == "pass", alpha
        assert verdict(name, alpha, "broken", 0, bootstrap_replicates=300) != "pass", alpha


def test_a_few_as_studies(project):
    names = ["variance", "binomial-rare", "gamma-posterior"]
    project.write("panel.py", (ROOT / "tests/panel.py").read_text()).write(
        "study_panel.py",
        f"import panel\nSTUDIES = panel.studies({names}, [0.1], bootstrap_replicates=300)",
    )
    run = project.run()
    assert [run.outcomes(f"exact-{name}") for name in names] == [{"passed"}] * 3
    assert run.outcomes("broken-") == {"failed"}
    assert "stopped" not in run.output
    wald = project.table("summary.csv", "red", ".studies-cache/broken-binomial-rare-10").iloc[0]
    assert (wald["failed_replicates"], wald["replicates"]) == (0, 4000)
    project.fast("--study", "exact-*").green()
