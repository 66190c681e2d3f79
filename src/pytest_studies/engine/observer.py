"""Observing what makes a design's answers. This runs in the fit process."""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import os
import sys
import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from pytest_studies.engine import effects
from pytest_studies.engine.design import Design, Ingredients, Scope
from pytest_studies.engine.digests import Digester
from pytest_studies.engine.recipe import Recipe
from pytest_studies.runtime import hashing, packages, watching
from pytest_studies.runtime.watching import EVERYONE, Watch

_PACKAGE = __name__.partition(".")[0]


def require_unchanged(scope: Scope, folder: Path) -> None:
    """A process that starts late must load the modules that the first one did."""
    for name, state in scope.modules.items():
        path = folder / name
        # A file's clock is coarser than the system's.
        is_old = path.exists() and path.stat().st_ctime < scope.taken - 2
        if not is_old and hashing.state(path) != state:
            raise watching.changed_during_the_run(name)


class Observer:
    """It is made before any fit, since a fit may change what a function refers to."""

    def __init__(self, design: Design, scope: Scope, watch: Watch) -> None:
        self._scope, self.watch = scope, watch
        self._root = os.path.normpath(os.path.join(watch.folder, scope.root))
        #: For each method's label, and for the laws: whatever reads files on its behalf.
        self._readers: dict[str, set[Hashable]] = defaultdict(set, {EVERYONE: {EVERYONE}})
        self._declared: dict[str, set[str]] = defaultdict(set, {EVERYONE: set(scope.listed)})
        self._has_fitted = False
        self._digester = Digester(self._is_own, self._scrub, functools.cache(self._in_doubt))
        self._noted: set[tuple[str, int]] = set()
        laws = {task.key: self._digest(EVERYONE, task.ingredients()) for task in design.tasks}
        by_label = {task.label(each): each for task in design.tasks for each in task.methods}
        methods = {}
        for label, method in by_label.items():
            methods[label] = self._digest(label, method.ingredients())
            self._readers[label].add(method)
        made = {key: design.ingredients(at) for at, key in enumerate(design.variants)}
        variants = {key: self._digest(EVERYONE, each) for key, each in made.items() if each}
        setup = self._digest(EVERYONE, Ingredients([design.rules(), self._effects()]))
        self._expected = set().union(*self._readers.values())
        with watch.paused():
            files = {
                reader: {name: hashing.state(Path(name)) for name in sorted(own)}
                for reader, own in self._declared.items()
                if own
            }
        self.recipe = Recipe(setup, laws, methods, variants, files=files, modules=scope.modules)

    def _digest(self, reader: str, ingredients: Ingredients) -> str:
        digest = self._digester.of(ingredients.values)
        # The laws of a grid all reach the same code.
        if (reader, id(digest.codes)) not in self._noted:
            self._noted.add((reader, id(digest.codes)))
            self._readers[reader] |= digest.codes
        self._readers[reader].update(ingredients.r_sources)
        self._declared[reader].update(ingredients.files)
        return digest.hex

    def _is_own(self, module: str, file: str | None) -> bool:
        top = module.partition(".")[0]
        if top == _PACKAGE:
            # The long-memory pack's estimators are methods like any other.
            return module.startswith(f"{_PACKAGE}.lrd")
        # A compiled module counts as a file that was read.
        if file and file.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)):
            return False
        if top in self._scope.names:
            return True
        return not watching.is_installed(file) if file else top not in sys.stdlib_module_names

    def _in_doubt(self, file: str | None) -> str:
        """The modules' hashes stand for what cannot be seen. A script or a notebook has none.

        The declaration reaches another module only through values, which are hashed themselves.
        """
        scope = self._scope
        is_other = file and (
            watching.is_installed(file) or self.watch.name_of(file) in scope.modules
        )
        if file and is_other and self.watch.name_of(file) != scope.declaration:
            return hashing.digest_of({**scope.modules, scope.declaration or "": None})
        return hashing.digest_of(scope.modules) if scope.declaration else uuid.uuid4().hex

    def _scrub(self, text: str) -> str:
        """A path is the same in every checkout."""
        if self._root not in text:
            return text
        return text.replace(self.watch.folder, ".").replace(self._root, self._scope.root)

    def _effects(self) -> Sequence[object]:
        found = []
        for name, module in sorted(sys.modules.items()):
            if name.partition(".")[0] in self._scope.names or name.startswith("_studies_"):
                file = getattr(module, "__dict__", {}).get("__file__")
                if file and (
                    watching.is_installed(file) or self.watch.name_of(file) in self._scope.modules
                ):
                    with self.watch.paused():
                        found += effects.of(module)
        # By their hashes, so that neither a module's name nor its place counts.
        return sorted(found, key=lambda each: self._digester.of(each).hex)

    @contextlib.contextmanager
    def fitting(self) -> Iterator[None]:
        anew, self._has_fitted = not self._has_fitted, True
        try:
            with self.watch.following_calls(self._expected, anew=anew):
                yield
        finally:
            self.watch.reader = EVERYONE

    def seen(self) -> Recipe:
        """The files that have been read, and the packages that have been loaded, so far."""
        files: dict[str, dict[str, str]] = defaultdict(dict)
        for name, reading in self.watch.readings().items():
            readers = [k for k, own in self._readers.items() if not own.isdisjoint(reading.readers)]
            for reader in [EVERYONE] if EVERYONE in readers or not readers else readers:
                files[reader][name] = reading.state
        with self.watch.paused():
            loaded = packages.loaded()
        return Recipe(files=dict(files), packages=loaded, r_packages=dict(self.watch.r_versions))
