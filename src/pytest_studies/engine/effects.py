"""What a module does to other modules as it loads, such as setting a library's option.

No function refers to that, and yet it can move any answer.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def of(module: ModuleType) -> list[FunctionType]:
    """Each such statement as a function, to be hashed and never called."""
    try:
        tree = ast.parse(Path(str(module.__file__)).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return []
    statements = [each for each in tree.body if not _is_for_scripts(each)]
    # A dict or a list that the module fills is hashed by its value, where a function reads it.
    local = {name for name, each in vars(module).items() if type(each) in (dict, list, set)}
    local -= {
        each.asname or each.name
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for each in node.names
    }
    return [
        FunctionType(compile(ast.Module([each], []), "<statement>", "exec"), vars(module))
        for each in statements
        if any(name not in (*local, "print") for name in _acted_on(each))
    ]


def _is_for_scripts(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)


def _acted_on(node: ast.AST) -> Iterator[str]:
    """The names through which a statement calls for no value, or assigns to a part."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        yield _root(node.value)
    elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        yield _root(node)
    elif not isinstance(node, _DEFINITIONS):
        for child in ast.iter_child_nodes(node):
            yield from _acted_on(child)


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")
