import socket
import sys

import pytest
from support import Project

collect_ignore = ["data"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Makes projects that several tests of a module read, so that one run serves them all."""
    return lambda: Project(tmp_path_factory.mktemp("shared") / "project")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, whose working directory is not the project's."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, elsewhere = f"tcp://127.0.0.1:{port}", Project(tmp_path / "elsewhere")
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    scheduler = elsewhere.start(
        sys.executable, "-m", "distributed.cli.dask_scheduler", "--port", port, *local
    )
    workers = [
        elsewhere.start(
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            address,
            "--no-nanny",
            "--nthreads",
            1,
            *local,
        )
        for _ in range(2)
    ]
    for worker in workers:
        next(line for line in worker.stdout if "Registered to" in line)
    yield address, workers
    for process in (*workers, scheduler):
        process.kill()
        process.communicate()
