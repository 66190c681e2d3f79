"""Hunt in real libraries, and write the page: python studies/audit [PART OF A NAME...]

It needs the libraries of requirements.txt, and R. What is not named keeps its stored result.
"""

import importlib.metadata
import json
import os
import subprocess
import sys
import time

import of_others  # noqa: F401
import of_scipy  # noqa: F401
import of_statsmodels  # noqa: F401
import page
from audited import CASES

LIBRARIES = "scipy statsmodels lifelines pingouin scikit-posthocs arch linearmodels mapie"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def main(parts):
    os.chdir(page.HERE)
    stored = page.stored()["cases"] if page.RESULTS.exists() else {}
    for name, case in CASES.items():
        if parts and not any(each in name for each in parts):
            continue
        stored[name] = {"assumed": case.assumed, "counterpart": case.counterpart}
        for against, run in case.hunts():
            began, finding = time.monotonic(), run()
            print(
                f"{name} against {against}, {time.monotonic() - began:.0f} s. {finding}\n",
                flush=True,
            )
            stored[name][against] = {
                "found": finding.found,
                "settled": finding.found or finding.result.passed,
                "fits": finding.fits,
                "laws": len(finding.tried),
                "text": str(finding),
            }
    versions = {name: importlib.metadata.version(name) for name in LIBRARIES.split()}
    results = {
        "versions": versions | {"R": output_of("Rscript", "-e", "cat(format(getRversion()))")},
        "cases": {name: stored[name] for name in CASES if name in stored},
        "reproductions": {
            path.name: output_of("Rscript" if path.suffix == ".R" else sys.executable, path)
            for path in sorted(page.FAULTS.glob("*.*"))
        },
    }
    page.RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    page.PAGE.write_text(page.text(results))


main(sys.argv[1:])
