"""Which top-level statements a file's definitions need, for a file whose others keep hanging."""

import ast
from collections.abc import Sequence

from grader.syntax import names_in

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def needed_statements(statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    """Definitions, the assignments to the names that they read, and so on from those."""
    needed_names: set[str] = set()
    while True:
        kept = [statement for statement in statements if _is_needed(statement, needed_names)]
        read = {name for statement in kept for name in _globals_read(statement)}
        if read <= needed_names:
            return kept
        needed_names |= read


def names_bound(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    inside = ast.walk(statement)
    defined = {node.name for node in inside if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return names_in(statement, ast.Store) | defined


def _is_needed(statement: ast.stmt, needed_names: set[str]) -> bool:
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return bool(names_in(statement, ast.Store) & needed_names)
    return any(isinstance(node, _DEFINITIONS) for node in ast.walk(statement))


def _globals_read(statement: ast.stmt) -> set[str]:
    read = names_in(statement, ast.Load)
    read -= {node.arg for node in ast.walk(statement) if isinstance(node, ast.arg)}
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        read -= names_in(statement, ast.Store)
    return read
