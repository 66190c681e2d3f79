"""Starting pytest from a process that has imported the large libraries, which saves a second."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(
    ["pytest", "pandas", "scipy.special", "scipy.linalg", "pydantic.main", "matplotlib.figure"]
)


def _main(arguments, folder, variables, log):
    import pytest

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    with open(log, "ab") as output:
        for descriptor in (1, 2):
            os.dup2(output.fileno(), descriptor)
    # As `python -m pytest` has them.
    own = Path(__file__).parent
    sys.path[:] = [
        str(folder),
        *(p for p in sys.path if Path(p) != own.parent and not Path(p).is_relative_to(own)),
    ]
    sys.dont_write_bytecode = True
    sys.exit(int(pytest.main(arguments)))


def pytest(arguments, folder, variables):
    """Its exit status and its output."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        process = _SERVER.Process(target=_main, args=(arguments, folder, variables, log.name))
        process.start()
        process.join(300)
        process.kill()
        return process.exitcode, log.read()
