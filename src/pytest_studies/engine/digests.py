"""Hashing a function with all that it can reach: its code, what it closes over, and what it names.

The project's own functions, classes and modules are followed. An installed package's are only
named, since its version stands for them. A definition's own name is left out, so that a rename
changes nothing.
"""

from __future__ import annotations

import copyreg
import functools
import hashlib
import importlib.util
import io
import re
import sys
import threading
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from pytest_studies.engine.instructions import Instruction, Steps

#: It stands for a value that cannot be looked into, or a name that only running the code tells.
_DOUBT = object()
_SCALARS = (type(None), bool, int, float, complex, type(...), type(NotImplemented))
_INERT = (io.IOBase, type(threading.Lock()), type(threading.RLock()))
_COMPILED_METHODS = (types.WrapperDescriptorType, types.MethodDescriptorType)
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_BY_TEXT = frozenset(("globals", "eval", "exec", "__import__", "import_module"))
#: What a class holds that is its name, or an address, or only repeats the rest of it.
_BOOKKEEPING = re.compile(
    r"__(module|qualname|doc|dict|weakref|firstlineno|annotat\w+|static_attributes|slotnames"
    r"|dataclass_\w+|orig_bases|signature|pydantic_(?!fields__)\w+)__|_abc_impl"
)


class _Piece(NamedTuple):
    """A value's hash, in which each definition that it refers to stands by its position."""

    digest: bytes
    definitions: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Digest:
    hex: str
    #: The id of each code object that was reached.
    codes: frozenset[int]


class Digester:
    """`is_own(name, file)` tells the project's modules. `scrub` takes its place out of a text.

    `in_doubt(file)` is hashed in place of what cannot be seen from a definition in that file.
    """

    def __init__(
        self,
        is_own: Callable[[str, str | None], bool],
        scrub: Callable[[str], str],
        in_doubt: Callable[[str | None], str],
    ) -> None:
        self._is_own, self._scrub, self._in_doubt = functools.cache(is_own), scrub, in_doubt
        #: By id. Each entry holds its value, so that the id is not used again.
        self._values: dict[int, tuple[Any, _Piece | None]] = {}
        self._expanded: dict[int, tuple[Any, _Piece]] = {id(_DOUBT): (_DOUBT, _leaf("doubt"))}
        self._codes: dict[int, list[CodeType]] = {}
        self._reaches: dict[tuple[int, ...], tuple[bytes, frozenset[int]]] = {}
        self._exported: dict[str, dict[int, str]] = {}

    def of(self, value: object) -> Digest:
        piece = self._piece(value)
        key = tuple(map(id, piece.definitions))
        if key not in self._reaches:
            self._reaches[key] = self._reach(piece.definitions)
        reached, codes = self._reaches[key]
        return Digest(hashlib.sha256(piece.digest + reached).hexdigest()[:32], codes)

    def _reach(self, first: Iterable[Any]) -> tuple[bytes, frozenset[int]]:
        """Definitions call each other in circles, so each is numbered, and hashed once."""
        found, hasher = list(first), hashlib.sha256()
        numbers = {id(each): at for at, each in enumerate(found)}
        doubting: set[str | None] = {None} if id(_DOUBT) in numbers else set()
        for definition in found:
            piece = self._expansion(definition)
            if any(each is _DOUBT for each in piece.definitions):
                doubting.add(_file_of(definition))
            for each in piece.definitions:
                if numbers.setdefault(id(each), len(found)) == len(found):
                    found.append(each)
            hasher.update(piece.digest + str([numbers[id(d)] for d in piece.definitions]).encode())
        hasher.update(str(sorted({*map(self._in_doubt, doubting)})).encode())
        codes = (code for each in found for code in self._codes.get(id(each), ()))
        return hasher.digest(), frozenset(map(id, codes))

    def _expansion(self, definition: Any) -> _Piece:
        if id(definition) not in self._expanded:
            if isinstance(definition, FunctionType):
                piece = self._function(definition)
            elif isinstance(definition, type):
                own = {k: v for k, v in vars(definition).items() if not _BOOKKEEPING.fullmatch(k)}
                # A lost replicate's record names the kind of its error.
                name = definition.__name__ if issubclass(definition, BaseException) else ""
                piece = self._joined(f"class {name}", [definition.__bases__, own])
            elif isinstance(definition, ModuleType):
                own = {k: v for k, v in sorted(vars(definition).items()) if not k.startswith("__")}
                piece = self._joined("module", [own, vars(definition).get("__getattr__")])
            else:
                piece = self._piece(definition)
            self._expanded[id(definition)] = definition, piece
        return self._expanded[id(definition)][1]

    def _joined(self, kind: str, members: Iterable[Any]) -> _Piece:
        return _combined(kind, map(self._piece, members))

    def _piece(self, value: Any) -> _Piece:
        kind = type(value)
        if kind in _SCALARS:
            return _leaf(hex(value) if kind is int else repr(value))
        if kind is str:
            return _leaf(f"'{self._scrub(value)}")
        if value is _DOUBT or self._is_definition(value):
            return _Piece(b"definition", (value,))
        if id(value) not in self._values:
            self._values[id(value)] = value, None
            try:
                piece = self._value(value)
            except Exception:
                # A compiled function is known by its name.
                name = getattr(value, "__name__", None) if callable(value) else None
                piece = self._joined("opaque", [kind, name if type(name) is str else _DOUBT])
            self._values[id(value)] = value, piece
        # A value that holds itself is finished by the time that it is expanded.
        return self._values[id(value)][1] or _Piece(b"circle", (value,))

    def _is_definition(self, value: Any) -> bool:
        if type(value) is FunctionType:
            return self._owns(value.__globals__)
        if issubclass(type(value), type):
            module = sys.modules.get(str(value.__module__))
            is_own = module is None or self._owns(vars(module)) or not _is_importable(value)
            return is_own and not _is_compiled(value)
        return type(value) is ModuleType and self._owns(vars(value))

    def _owns(self, namespace: Mapping[str, Any]) -> bool:
        return self._is_own(str(namespace.get("__name__")), namespace.get("__file__"))

    def _value(self, value: Any) -> _Piece:
        kind = type(value)
        if kind in (list, tuple):
            if set(map(type, value)) <= {int, float}:
                return _leaf(repr(value))
            return self._joined(kind.__name__, value)
        if kind in (dict, MappingProxyType):
            return self._joined("dict", [each for pair in value.items() for each in pair])
        if kind in (set, frozenset):
            return _combined("set", sorted(map(self._piece, value), key=_order))
        if kind in (bytes, bytearray):
            return _Piece(hashlib.sha256(value).digest())
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            content = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return _leaf(f"{value.dtype.descr} {value.shape} {hashlib.sha256(content).hexdigest()}")
        if isinstance(value, PurePath):
            return self._joined("path", [str(value)])
        if isinstance(value, ModuleType):
            return _leaf(f"module {value.__name__}")
        if isinstance(value, type) or (kind is FunctionType and self._is_public(value)):
            return _leaf(f"{value.__module__} {value.__qualname__}")
        if isinstance(value, _INERT):
            return _leaf(kind.__name__)
        return self._joined("object", self._parts(value))

    def _is_public(self, function: FunctionType) -> bool:
        """Whether a package's function is one that it offers by name, and wraps none of ours."""
        module = sys.modules.get(str(function.__module__))
        return bool(module and not self._owns(vars(module)) and _is_importable(function))

    def _parts(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind is FunctionType:
            defaults = value.__defaults__, value.__kwdefaults__
            return [value.__code__.co_qualname, defaults, _closure(value), vars(value)]
        if kind is MethodType:
            return [value.__func__, value.__self__]
        if kind is functools.partial:
            return [value.func, value.args, value.keywords]
        if isinstance(value, property):
            return [kind, value.fget, value.fset]
        if isinstance(value, functools.cached_property):
            return [kind, value.func]
        if isinstance(value, staticmethod | classmethod):
            return [kind, value.__func__]
        state = getattr(value, "__dict__", {})
        if self._is_definition(kind):
            return [kind, state, _reduced(value)]
        if name := self._name_of(value):
            return [kind.__module__, name]
        if "__wrapped__" in state:
            # What it has kept may have come from a file, which must be read, and seen, anew.
            if "cache_parameters" in state:
                value.cache_clear()
            return [kind.__name__, state["__wrapped__"]]
        return _reduced(value)

    def _name_of(self, value: Any) -> str | None:
        """The name of a package's one object of a kind, such as its global generator."""
        module = type(value).__module__
        if module not in self._exported:
            names = vars(sys.modules[module]) if module in sys.modules else {}
            self._exported[module] = {id(each): name for name, each in names.items()}
        return self._exported[module].get(id(value)) if module != "builtins" else None

    def _function(self, function: FunctionType) -> _Piece:
        listing, namespace = Steps(function.__code__), function.__globals__
        self._codes[id(function)] = listing.codes
        words, values = list[str](), list[Any]()
        for word, named in self._resolved(listing.steps, namespace):
            words.append(word)
            values += named
            for text in (each for each in named if type(each) is str and re.search("[~@]", each)):
                # A model's formula and a DataFrame's query look their names up in the caller.
                values += [namespace[n] for n in re.findall(r"\w+", text) if n in namespace]
        free = sorted(_closure(function).items(), key=lambda c: listing.variables.get(c[0], -1))
        defaults = function.__defaults__, function.__kwdefaults__
        return self._joined(
            "\n".join(words), [values, [each for _, each in free], defaults, vars(function)]
        )

    def _resolved(
        self, steps: list[Instruction], namespace: dict[str, Any]
    ) -> Iterator[tuple[str, list[Any]]]:
        """Each step as text, with the values that it names in place of their names."""
        at = 0
        while at < len(steps):
            (operation, argument), at = steps[at], at + 1
            is_global = operation in ("LOAD_GLOBAL", "LOAD_NAME")
            by_text = argument in _BY_TEXT if is_global else argument == "import_module"
            doubts = [_DOUBT] * by_text
            if operation == "CONSTANT":
                yield operation, [argument]
            elif is_global and argument in namespace:
                value = namespace[argument]
                while steps[at].operation in _ATTRIBUTES and type(value) is ModuleType:
                    if value is sys and steps[at].argument == "modules":
                        doubts = [_DOUBT]
                    if not (self._owns(vars(value)) and steps[at].argument in vars(value)):
                        break
                    value, at = vars(value)[steps[at].argument], at + 1
                yield "GLOBAL", [value, *doubts]
            elif operation == "IMPORT_NAME":
                level, names = steps[at - 3].argument, steps[at - 2].argument
                yield f"IMPORT {argument}", self._imported(argument, namespace, names, level)
            else:
                yield f"{operation} {argument!r}", doubts

    def _imported(self, name: str, namespace: dict[str, Any], names: Any, level: Any) -> list[Any]:
        """What an import inside a function takes from the project. It is imported now."""
        try:
            top = name.partition(".")[0]
            spec = None if level else importlib.util.find_spec(top)
            places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
            place = next((each for each in places if each and each.startswith("/")), None)
            if not (level or (spec and self._is_own(top, place))):
                return []
            module = __import__(name, namespace, None, names, level)
            return [getattr(module, each) for each in names] if names else [module]
        except (Exception, SystemExit):
            return [_DOUBT]


def _leaf(text: str) -> _Piece:
    return _Piece(hashlib.sha256(text.encode(errors="surrogatepass")).digest())


def _combined(kind: str, pieces: Iterable[_Piece]) -> _Piece:
    hasher, found = hashlib.sha256(kind.encode()), dict[int, tuple[int, Any]]()
    for digest, definitions in pieces:
        hasher.update(digest)
        for each in definitions:
            hasher.update(b"%d," % found.setdefault(id(each), (len(found), each))[0])
    return _Piece(hasher.digest(), tuple(each for _, each in found.values()))


def _file_of(definition: Any) -> str | None:
    if isinstance(definition, FunctionType):
        return definition.__globals__.get("__file__")
    module = sys.modules.get(definition.__module__) if isinstance(definition, type) else definition
    return vars(module).get("__file__") if isinstance(module, ModuleType) else None


def _order(piece: _Piece) -> tuple[bytes, list[str]]:
    return piece.digest, [getattr(each, "__qualname__", "") for each in piece.definitions]


def _is_importable(definition: Any) -> bool:
    found: Any = sys.modules.get(str(definition.__module__))
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition


def _is_compiled(kind: type) -> bool:
    is_static = not kind.__flags__ & 1 << 9
    slots = (each for each in vars(kind).values() if isinstance(each, _COMPILED_METHODS))
    return is_static or any(each.__objclass__ is kind for each in slots)


def _closure(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:
            found[name] = None
    return found


def _reduced(value: Any) -> list[Any]:
    """What a pickle would hold of it."""
    reducer = copyreg.dispatch_table.get(type(value))
    parts = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(parts, str):
        return [getattr(value, "__module__", None), parts]
    return [*parts[:3], *(list(each) for each in parts[3:5] if each is not None)]
