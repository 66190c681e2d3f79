"""The part of any page that says where its evidence came from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from pytest_studies.report.page import Block, Folded, Grid

_MOST_SETTINGS = 1000
_HASH_GROUPS = {
    "sha256": "published",
    "reference_sha256": "reference",
    "study_module_sha256": "source",
}


def flattened(value: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested settings as pairs of a dotted name and a value."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from flattened(each, f"{prefix}.{key}" if prefix else str(key))
    elif value not in (None, [], ""):
        yield prefix, str(value)


def blocks(manifest: Mapping[str, Any]) -> list[Block]:
    if "runtime" not in manifest:
        return []
    hashes = [
        (role, name, digest)
        for group, role in _HASH_GROUPS.items()
        for name, digest in manifest.get(group, {}).items()
    ]
    read = manifest.get("made_by", {}).get("files", {}).values()
    listed = {name for _, name, _ in hashes}
    hashes += sorted(
        {("read", *each) for own in read for each in own.items() if each[0] not in listed}
    )
    return [
        Grid(["runtime", "value"], list(flattened(manifest["runtime"]))),
        Folded(
            "Every setting",
            [Grid(["setting", "value"], list(flattened(manifest["design"]))).head(_MOST_SETTINGS)],
        ),
        Folded("The hashes", [Grid(["role", "file", "SHA-256"], hashes)]),
    ]
