"""Which installed packages a process has loaded, and their versions."""

from __future__ import annotations

import functools
import importlib.metadata
import importlib.util
import platform
import re
import sys
from pathlib import Path

from pytest_studies.runtime import hashing

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(\w+)")
PYTHON = "python"
#: They are loaded for us or for the tools around us, and compute no answer.
_PLUMBING = frozenset(
    (
        *("annotated_types", "pydantic", "pydantic_core", "typing_extensions", "typing_inspection"),
        *("cloudpickle", "filelock", "threadpoolctl", "jinja2", "markupsafe", "yaml", "rich"),
        *("rpy2", "cffi", "pycparser", "tzlocal", "packaging", "coverage", "sitecustomize"),
        *("pytest", "pluggy", "iniconfig", "py", "pygments"),
    )
)


def loaded() -> dict[str, str]:
    """The version of Python, and of each installed package that has been imported."""
    found = {PYTHON, "pytest-studies"}
    for name, module in list(sys.modules.items()):
        if "." not in name and not name.startswith("_") and name not in sys.stdlib_module_names:
            namespace = getattr(module, "__dict__", {})
            place = namespace.get("__file__") or next(iter(namespace.get("__path__") or ()), None)
            if isinstance(place, str) and (installed := _INSTALLED.search(place)):
                # A package that another one carries inside it goes by that one's name.
                if installed[1] not in _PLUMBING:
                    found.update(_distributions(installed[1]))
    return {name: version(name) for name in sorted(found)}


@functools.cache
def _distributions(module: str) -> list[str]:
    """The names under which a module was installed, or else its own."""
    if _named(module):
        return [module.replace("_", "-").lower()]
    starts = f"\n{module}/", f"\n{module}."
    owners = (each for each, files in _records() if any(start in files for start in starts))
    return [each.name.lower() for each in owners] or [module]


@functools.cache
def _records() -> list[tuple[importlib.metadata.Distribution, str]]:
    """`packages_distributions` parses each of these, which takes ten times as long."""
    found = importlib.metadata.distributions()
    return [(each, "\n" + (each.read_text("RECORD") or "")) for each in found]


def _named(name: str) -> importlib.metadata.Distribution | None:
    return next(iter(importlib.metadata.distributions(name=name)), None)


def stated_version(name: str) -> str:
    """What a package says that its version is; empty if it is not there, or says nothing."""
    try:
        return importlib.metadata.version(name)
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return str(getattr(sys.modules.get(name), "__version__", ""))


@functools.cache
def version(name: str) -> str:
    """A package's version, with a hash where its code can change and its version stay."""
    if name == PYTHON:
        return platform.python_version()
    if found := _named(name) or _named(_distributions(name)[0]):
        is_local = found.read_text("direct_url.json") and "conda" not in str(
            found.read_text("INSTALLER")
        )
        lines = str(found.read_text("RECORD")).splitlines() if is_local else []
        code = sorted(each for each in lines if ".py," in each and not each.startswith(("_", ".")))
        return found.version + f"+{hashing.digest_of(code)[:8]}" * bool(code)
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        spec = None
    if spec is None:
        return hashing.ABSENT
    folders = spec.submodule_search_locations
    files = [f for each in folders or () for f in sorted(Path(each).rglob("*.py"))]
    files = files if folders else [Path(str(spec.origin))]
    return "code " + hashing.digest_of([hashing.digest(f) for f in files if f.is_file()])[:8]
