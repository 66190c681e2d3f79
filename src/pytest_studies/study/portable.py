"""Sending functions that may have no file, such as a notebook's, to another process."""

from __future__ import annotations

import dis
import io
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from pytest_studies.errors import StudyError


@dataclass(frozen=True)
class Packed:
    """A pickle, and the modules that its reader will import."""

    content: bytes
    modules: frozenset[str]


def _imports(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname == "IMPORT_NAME")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _imports(constant)


def _is_stray(name: str) -> bool:
    """Whether a module came from somewhere that an import of its name would not look."""
    top = name.partition(".")[0]
    found = next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), None)
    file = getattr(sys.modules.get(top), "__file__", None)
    return found is None or (found.has_location and found.origin != file)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.modules: set[str] = set()
        self.by_value: list[ModuleType] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self._meet(value.__name__)
        elif isinstance(value, FunctionType | type):
            self._meet(str(value.__module__))
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            self.modules.update(_imports(value.__code__))
        return reduced

    def _meet(self, name: str) -> None:
        if name not in self.modules and name != "__main__":
            self.modules.add(name)
            is_new = name not in cloudpickle.list_registry_pickle_by_value()
            if is_new and name in sys.modules and _is_stray(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                self.by_value.append(sys.modules[name])


def pack(value: object) -> Packed:
    """Functions of importable modules go by name, and all others whole."""
    pickler = _Pickler(stream := io.BytesIO())
    try:
        pickler.dump(value)
    except Exception as error:
        raise StudyError(
            f"its functions hold something that cannot be sent to another process: {error}. Make "
            "that object inside the function, or in a module that the function imports"
        ) from None
    finally:
        for module in pickler.by_value:
            cloudpickle.unregister_pickle_by_value(module)
    return Packed(stream.getvalue(), frozenset(pickler.modules))
