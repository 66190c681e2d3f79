"""Matching the terms of a model across the two languages' spellings.

A wrong match cannot pass a wrong result, because the matched numbers must still agree.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

_INTERCEPTS = ("intercept", "(intercept)", "const")
#: Calls that only say how their first argument is to be read.
_WRAPPER = re.compile(r"(?:C|Q|I|factor|as\.factor|relevel|as\.character)\(")
_LEVEL = re.compile(r"(.+)\[(?:T\.)?(.*)\]")


def _split(text: str, mark: str) -> Iterator[str]:
    """The parts between the marks that are outside parentheses."""
    depth = start = 0
    for at, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if character == mark and not depth:
            yield text[start:at]
            start = at + 1
    yield text[start:]


def _unwrapped(piece: str) -> str:
    """`factor(x, ...)B` as `xB`."""
    while found := _WRAPPER.match(piece):
        depth = 0
        for end, character in enumerate(piece):  # noqa: B007
            depth += (character == "(") - (character == ")")
            if character == ")" and not depth:
                break
        piece = next(_split(piece[found.end() : end], ",")) + piece[end + 1 :]
    return piece


def _spelled(piece: str) -> str:
    piece = re.sub(r"""\b(np|numpy|math)\.|[`'" ]""", "", _unwrapped(piece))
    piece = re.sub("(True|False)$", lambda found: found[0].upper(), piece)
    return "(Intercept)" if piece.lower() in _INTERCEPTS else piece.replace("**", "^")


def _level(text: str) -> str:
    """A level as R prints it."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def _key(term: str) -> tuple[str, ...]:
    """The same for `C(b)[T.y]:a` and `a:factor(b)y`."""
    joined = re.sub(r"\[(?:[TS]\.)?(.*?)\](?=:|$)", lambda found: _level(found[1]), term)
    return tuple(sorted(map(_spelled, _split(joined, ":"))))


def _loose_key(term: str) -> tuple[str, ...]:
    """Also for a dummy column `b_y`, and for a name that `read.csv` has made syntactic."""
    pieces = (re.sub(r"^X(?=\d)|[\W_]", "", piece) for piece in _key(term))
    return tuple(sorted(pieces))


def matched(ours: Iterable[str], theirs: Iterable[str]) -> dict[str, str]:
    """Our spelling of each of their names that has just one."""
    left, right, pairs = list(ours), list(theirs), dict[str, str]()
    keys: tuple[Callable[[str], object], ...] = (str, _key, _loose_key)
    for key in keys:
        counts = Counter(map(key, left)), Counter(map(key, right))
        by_key = {key(name): name for name in left}
        pairs |= {n: by_key[k] for n in right if counts[0][k := key(n)] == counts[1][k] == 1}
        taken = set(pairs.values())
        left, right = [n for n in left if n not in taken], [n for n in right if n not in pairs]
    return pairs


def of_models(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """A model that was fitted on arrays has the terms x1, x2..., which match by position."""
    pairs = matched(ours, theirs)
    left = [term for term in ours if term not in pairs.values()]
    right = [term for term in theirs if term not in pairs]
    if left == [f"x{at + 1}" for at in range(len(right))]:
        pairs |= zip(right, left, strict=True)
    return pairs


def other_references(only_python: Sequence[str], only_r: Sequence[str]) -> Iterator[str]:
    """A sentence for each factor of which each side leaves out a level that the other has."""
    levels: dict[str, list[str]] = {}
    for term in only_python:
        if len(_key(term)) == 1 and (found := _LEVEL.fullmatch(term)):
            levels.setdefault(_spelled(found[1]), []).append(found[2])
    for factor, (level, *more) in levels.items():
        name = re.sub(r"\W", ".", factor)
        mains = [key[0] for key in map(_key, only_r) if len(key) == 1]
        theirs = [found[1] for main in mains if (found := re.fullmatch(f"{name}(.+)", main))]
        if not more and len(theirs) == 1:
            yield f"the reference level of {factor} is {theirs[0]!r} in Python and {level!r} in R"
