"""What a code object does, less its comments, its layout and the names of its variables."""

from __future__ import annotations

import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

_PADDING = ("NOP", "EXTENDED_ARG", "RESUME", "NOT_TAKEN", "MAKE_CELL")
#: Whether it takes `*args` or `**kwargs`, and whether it is a generator or a coroutine.
_FLAGS = 0x2AC
_JUMPS = frozenset((*dis.hasjrel, *dis.hasjabs))
_VARIABLES = frozenset((*dis.haslocal, *dis.hasfree))
_NAMED = frozenset(dis.hasname)


class Instruction(NamedTuple):
    operation: str
    argument: Any


class Steps:
    """The steps of a function, with those of the functions and classes inside it in their place."""

    def __init__(self, code: CodeType) -> None:
        #: Each local and free variable's number, in the order of first use.
        self.variables: dict[str, int] = {}
        self.codes: list[CodeType] = []
        self.steps = list(self._of(code))

    def _number(self, name: str) -> int:
        return self.variables.setdefault(name, len(self.variables))

    def _of(self, code: CodeType) -> Iterator[Instruction]:
        self.codes.append(code)
        named = code.co_argcount + code.co_kwonlyargcount
        starred = (code.co_flags & 0xC).bit_count()
        numbers = [self._number(name) for name in code.co_varnames[: named + starred]]
        # A parameter's name counts, since factors and keywords are passed by it.
        signature = code.co_varnames[:named], numbers, code.co_argcount, code.co_flags & _FLAGS
        yield Instruction("BEGIN", signature)
        listing: Any = dis.Bytecode(code)
        kept, position = list[dis.Instruction](), dict[int, int]()
        for each in listing:
            position[each.offset] = len(kept)
            kept += [each] * (each.opname not in _PADDING)
        for each in kept:
            if each.opcode in dis.hasconst:
                constant = code.co_consts[each.arg or 0]
                is_code = isinstance(constant, CodeType)
                yield from self._of(constant) if is_code else [Instruction("CONSTANT", constant)]
            elif each.opcode in _JUMPS:
                yield Instruction(each.opname, position[each.argval])
            elif each.opcode in _VARIABLES:
                names = each.argval if isinstance(each.argval, tuple) else [each.argval]
                yield Instruction(each.opname, [self._number(name) for name in names])
            else:
                yield Instruction(each.opname, each.argval if each.opcode in _NAMED else each.arg)
            # One instruction can both load a constant and return it.
            if each.opcode in dis.hasconst and each.opname != "LOAD_CONST":
                yield Instruction(each.opname, None)
        handlers = [
            [position.get(at, len(kept)) for at in (each.start, each.end, each.target)]
            for each in listing.exception_entries
        ]
        yield Instruction("END", handlers)
