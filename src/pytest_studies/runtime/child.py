"""The main loop of the fit process."""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import os
import pkgutil
import sys
import traceback
from collections.abc import Iterable
from multiprocessing.connection import Connection
from pathlib import Path

from pytest_studies.errors import StudyError
from pytest_studies.runtime import heap, messages, usercode
from pytest_studies.runtime.beacon import IDLE, Beacon


def _preload(modules: Iterable[str]) -> None:
    """Whatever fails here fails again in the call that needs it, which can say so."""
    with heap.lasting(), contextlib.suppress(Exception):
        for name in modules:
            importlib.import_module(name)


def serve(channel: Connection, beacon: Beacon) -> None:
    while True:
        try:
            handler, folder, search_path, payload = channel.recv()
        except EOFError:
            return
        sys.path[:] = dict.fromkeys([*search_path, *sys.path])
        if handler is None:
            _preload(payload)
            continue
        try:
            with usercode.inside(Path(folder)):
                reply = True, pkgutil.resolve_name(handler)(payload, beacon)
        except StudyError as error:
            reply = False, str(error)
        except MemoryError:
            # The state of a process that ran out of memory is unknown, so this counts as a kill.
            os.write(2, b"MemoryError: out of memory\n")
            os._exit(137)
        except BaseException:
            reply = False, f"the fit process failed:\n{traceback.format_exc()}"
        beacon.mark(IDLE)
        channel.send(reply)


if __name__ == "__main__":
    faulthandler.enable()
    messages.captured.set()
    socket, shared = map(int, sys.argv[1:])
    os.set_inheritable(socket, False)
    serve(Connection(socket), Beacon(shared))
