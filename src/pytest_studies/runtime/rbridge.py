"""R, embedded through rpy2. Values go to it as arguments, never pasted into code."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pytest_studies.errors import StudyError
from pytest_studies.runtime.rvalues import Converter

_WITHOUT_R = "To leave out whatever needs R, give --study-skip-r."
LOCALE, WATCH = (Path(__file__).with_name(name) for name in ("locale.R", "watch.R"))
_MERSENNE_TWISTER = (10403, 624)


class RWarning(UserWarning):
    """A warning that R code gave."""


class RError(Exception):
    """An error that R code raised. One that is `fatal` must stop the run."""

    def __init__(self, kind: str, condition: str, message: str, line: str) -> None:
        super().__init__(f"{line}: {message}" if line else message)
        self.fatal, self.condition, self.message = kind == "fatal", condition, message
        self._parts = tuple(map(str, (kind, condition, message, line)))

    def __reduce__(self) -> tuple[Any, ...]:
        return RError, self._parts


@functools.cache
def embedded() -> R:
    """The process's one R, started on first use. Users' code gets it through `rsessions`."""
    with _finding_r():
        return R()


@functools.cache
def rscript() -> Path:
    """The `Rscript` of the R that would be embedded."""
    with _finding_r():
        from rpy2 import situation

        return Path(situation.get_r_home() or "R_HOME", "bin", "Rscript").resolve(strict=True)


@contextlib.contextmanager
def _finding_r() -> Iterator[None]:
    os.environ.setdefault("LANGUAGE", "en")
    beside_python = Path(sys.prefix, "lib", "R")
    if beside_python.is_dir():
        os.environ.setdefault("R_HOME", str(beside_python))
    try:
        yield
    except ModuleNotFoundError:
        raise StudyError(
            f"R is needed, but rpy2 is not installed: install the extra 'r'. {_WITHOUT_R}"
        ) from None
    except Exception as error:
        advice = "Install R, or set R_HOME to the output of `R RHOME`."
        if "symbol" in str(error):
            advice = "This rpy2 needs a newer R. With R 4.2, install rpy2==3.5.17."
        raise StudyError(f"R could not be started: {error}. {advice} {_WITHOUT_R}") from None


class R:
    def __init__(self) -> None:
        from rpy2 import rinterface
        from rpy2.rinterface_lib import callbacks
        from rpy2.rinterface_lib import embedded as session

        def write(text: str) -> None:
            sys.stdout.write(text)

        callbacks.consolewrite_print = callbacks.consolewrite_warnerror = write
        if not session.isinitialized():
            session.set_initoptions(("R", "--quiet", "--no-save", "--no-restore", "--no-init-file"))
            rinterface.initr(interactive=os.isatty(0))
        self._rinterface = rinterface
        self._evaluate(LOCALE)
        found = self._evaluate(Path(__file__).with_name("bridge.R"))
        self.helpers = dict(zip(found.do_slot("names"), found, strict=True))
        self.helpers["watch"](self._evaluate(WATCH))
        #: What `watch.R` has reported, until someone takes it.
        self.seen: list[tuple[str, str]] = []
        self.convert = Converter(rinterface, self.helpers)
        self.version = str(rinterface.evalr("as.character(getRversion())")[0])

    def _evaluate(self, path: Path) -> Any:
        """The value of one of our own R files. No name of a user's can mask what it calls."""
        base = self._rinterface.baseenv
        return base["eval"](
            self._rinterface.parse(f"local({{{path.read_text()}}})"), base[".BaseNamespaceEnv"]
        )

    def package_version(self, package: str) -> str:
        """The version of an installed package, or of "R"; empty if it is not installed."""
        return str(self.helpers["version"](package)[0])

    def require(self, packages: Mapping[str, str], user: str) -> dict[str, str]:
        """The packages' versions, which must be those given."""
        found = {package: self.package_version(package) for package in packages}
        for package, wanted in packages.items():
            needs = f"{user} needs the R package {package} {wanted}"
            if not found[package]:
                raise StudyError(f"{needs}, which is not installed. {_WITHOUT_R}")
            if _parts(found[package]) != _parts(wanted):
                raise StudyError(f"{needs}, but {found[package]} is installed")
        return found

    def script_function(self, path: Path, name: str) -> RFunction:
        """Source a script into the global environment, and return one of its functions."""
        return RFunction(self, self.value(self.helpers["script"](str(path), name)))

    def package_function(self, package: str, name: str) -> RFunction:
        return RFunction(self, self.value(self.helpers["exported"](package, name)))

    def take_seen(self) -> list[tuple[str, str]]:
        seen, self.seen = self.seen, []
        return seen

    def value(self, guarded: Any) -> Any:
        """The value of a guarded evaluation, with its warnings and its error passed on."""
        if len(guarded) == 1:
            return guarded[0]
        words = list(guarded[3])
        self.seen += zip(words[::2], words[1::2], strict=True)
        for text in guarded[1]:
            warnings.warn(text, RWarning, stacklevel=1)
        if len(failure := guarded[2]):
            if failure[0] == "memory":
                raise MemoryError(failure[2])
            raise RError(*failure)
        return guarded[0]


def _parts(version: str) -> str:
    """R reads 3.8-12 and 3.8.12, 2026.03 and 2026.3, or 1.0 and 1.0.0, as the same version."""
    return ".".join(part.lstrip("0") for part in re.split(r"[._-]", version)).rstrip(".")


class RFunction:
    """An R function of a sample, which returns a data frame or a named list."""

    def __init__(self, r: R, function: Any) -> None:
        self._r, self._function = r, function
        self.parameters = tuple(r.helpers["parameters"](function))

    def bind(self, arguments: Mapping[str, object]) -> Callable[[object, int], dict[str, Any]]:
        """A function of (sample, seed) that returns the result's numeric and text columns."""
        r, converted = self._r, self._r.convert(dict(arguments))

        def call(sample: object, seed: int) -> dict[str, Any]:
            words = np.random.PCG64(seed).random_raw(313).view(np.int32)
            words[:2] = _MERSENNE_TWISTER
            state = r.convert.integers(words)
            answer = r.helpers["call"](self._function, converted, state, *r.convert.packed(sample))
            return _columns(r.value(answer))

        return call


def _columns(flat: Any) -> dict[str, Any]:
    if len(flat) == 1:
        raise RError(
            "fatal", "result", f"it returned a {flat[0][0]}, not a data frame or a named list", ""
        )
    names, lengths, numbers, text_names, texts = flat
    values = np.array(numbers.memoryview()) if len(numbers) else np.empty(0)
    columns, start = dict[str, Any](), 0
    for name, length in zip(names, lengths, strict=True):
        columns[name], start = values[start : start + length], start + length
    for name, column in zip(text_names, texts, strict=True):
        columns[name] = [each if isinstance(each, str) else None for each in column]
    return columns
