"""Measure the product beside its peers: ./run python benchmarks [NAME...]

Each ratio compares two figures from this run. The peers that come from PyPI are installed into
.environment/peers on first use. Nothing else should be running.
"""

import compileall
import sys

import of_checks
import of_doors
import of_hunts
import of_kinds
import of_panel
import of_peers
import of_replicates
import of_runner
import of_stopping
import of_verdicts
from measuring import ROOT

MEASUREMENTS = {
    "verdicts": of_verdicts.verdicts,
    "panel": of_panel.panel,
    "stopping": of_stopping.operating,
    "kinds": of_kinds.operating,
    "hunt": of_hunts.planted,
    "alarms": of_hunts.false_alarms,
    "misses": of_stopping.misses,
    "assert": of_stopping.one_line,
    "replicate": of_replicates.replicate,
    "student": of_replicates.student,
    "starter": of_checks.starter,
    "doors": of_doors.doors,
    "r": of_runner.handing_to_r,
    "kill": of_runner.kill,
    "million": of_runner.million_rows,
    "grid": of_runner.large_grid,
    "workers": of_runner.two_workers,
    "page": of_checks.large_page,
    "start": of_checks.start,
    "fast": of_checks.fast_tier,
    "differential": of_checks.differential,
    "crosschecks": of_peers.crosschecks,
    "lrd": of_peers.long_memory,
    "intervals": of_panel.default_intervals,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - MEASUREMENTS.keys():
        sys.exit(f"unknown: {', '.join(unknown)}. The names are {', '.join(MEASUREMENTS)}")
    # pip does this on installing a package, but not for an editable one.
    compileall.compile_dir(ROOT / "src", quiet=1)
    print("| What | Measured | Target | Met |\n|---|---|---|---|")
    for name in sys.argv[1:] or MEASUREMENTS:
        for row in MEASUREMENTS[name]():
            print(row, flush=True)
