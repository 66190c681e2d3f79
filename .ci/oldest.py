"""Install the oldest version of each dependency that pyproject.toml allows."""

import subprocess
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
wanted = [
    *project["dependencies"],
    *project["optional-dependencies"]["parquet"],
    *project["optional-dependencies"]["ml"],
]
pins = [each.replace(">=", "==") for each in wanted]
subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *pins], check=True)
