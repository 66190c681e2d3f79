"""The record of what made some answers. It is observed in the fit process."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_studies.errors import StudyError
from pytest_studies.runtime import watching

#: How many values a law drew, a weighted sum of them, and the sum of their sizes.
Fingerprint = list[float]
#: The hash of something that some of the answers had in one state, and others in another.
MIXED = "mixed"


@dataclass(frozen=True)
class Recipe:
    """Paths start at the design's folder. Laws are by their task's key, and methods by label."""

    #: The hash of the design's rules, and of what the project's modules do to others as they load.
    setup: str = ""
    #: The hash of each law and method, with all the code and the values that it can reach.
    laws: Mapping[str, str] = field(default_factory=dict)
    methods: Mapping[str, str] = field(default_factory=dict)
    #: The hash of whatever makes each variant of a replicate, such as a contamination.
    variants: Mapping[str, str] = field(default_factory=dict)
    samples: Mapping[str, Fingerprint] = field(default_factory=dict)
    #: For each method, and for `watching.EVERYONE`: the hash of each file that it read.
    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: The hash of each module of the project. It only tells why another hash has changed.
    modules: Mapping[str, str] = field(default_factory=dict)
    packages: Mapping[str, str] = field(default_factory=dict)
    r_packages: Mapping[str, str] = field(default_factory=dict)

    def plain(self) -> dict[str, Any]:
        """For JSON. `Recipe(**plain)` gives it back."""
        return {name: value for name, value in vars(self).items() if value}

    @property
    def paths(self) -> dict[str, str]:
        """Every file and module, with its hash."""
        return {**self.modules, **{k: v for own in self.files.values() for k, v in own.items()}}

    def of(self, laws: Collection[str], methods: Collection[str]) -> Recipe:
        """What it says of these, and of everyone."""

        def only(entries: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
            return {name: entries[name] for name in names if name in entries}

        return dataclasses.replace(
            self,
            laws=only(self.laws, laws),
            samples=only(self.samples, laws),
            methods=only(self.methods, methods),
            files=only(self.files, [watching.EVERYONE, *methods]),
        )

    def with_seen(self, others: Iterable[Recipe]) -> Recipe:
        """With the files and the packages of other recipes, which must not contradict it."""
        files = {reader: dict(own) for reader, own in self.files.items()}
        states = {name: state for own in files.values() for name, state in own.items()}
        packages, r_packages = dict(self.packages), dict(self.r_packages)
        for other in others:
            for reader, own in other.files.items():
                for name, state in own.items():
                    if states.setdefault(name, state) != state:
                        raise watching.changed_during_the_run(name)
                    files.setdefault(reader, {})[name] = state
            for known, more in ((packages, other.packages), (r_packages, other.r_packages)):
                for name, version in more.items():
                    if known.setdefault(name, version) != version:
                        raise StudyError(
                            f"two fit processes have different versions of {name}: {known[name]} "
                            f"and {version}"
                        )
        return dataclasses.replace(
            self,
            files={reader: _sorted(own) for reader, own in sorted(files.items()) if own},
            packages=_sorted(packages),
            r_packages=_sorted(r_packages),
        )

    def mixed_with(self, other: Recipe) -> Recipe:
        """For answers of which each made some: what they differ in will match neither."""

        def mixed(ours: Mapping[str, str], theirs: Mapping[str, str]) -> dict[str, str]:
            return {k: v if ours.get(k, v) == v else MIXED for k, v in {**ours, **theirs}.items()}

        flat = ("laws", "methods", "variants", "modules", "packages", "r_packages")
        return Recipe(
            setup=self.setup if self.setup == other.setup else MIXED,
            samples=self.samples,
            files={
                reader: mixed(self.files.get(reader, {}), other.files.get(reader, {}))
                for reader in {**self.files, **other.files}
            },
            **{name: mixed(getattr(self, name), getattr(other, name)) for name in flat},
        )


def _sorted(entries: Mapping[str, str]) -> dict[str, str]:
    return dict(sorted(entries.items()))
