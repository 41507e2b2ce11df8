"""Small questions about Python source, which intake, workers and the course's readers all ask."""

import ast
from typing import Any


def names_in(node: ast.AST, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    """The names in some code: all, those that it reads (`ast.Load`) or binds (`ast.Store`)."""
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}


def first_line(statement: Any) -> int:
    """Counted from 1. A definition begins at its first decorator."""
    decorators = getattr(statement, "decorator_list", [])
    return int(min(node.lineno for node in [statement, *decorators]))


def margin_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]
