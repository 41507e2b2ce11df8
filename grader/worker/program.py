"""A submission as the worker receives it: runnable source, and where each answer is."""

import ast
from dataclasses import dataclass, field

# The name under which a released notebook reaches the kit. In a worker it does nothing.
KIT_NAME = "drills"


@dataclass(frozen=True)
class Cell:
    """Source that parses, with every line where the student wrote it. A script is one cell."""

    label: str  # "hw/part1_layout.py", or "hw.ipynb, cell 3"
    source: str


@dataclass(frozen=True)
class Module:
    """One file of the submission, run top to bottom in a namespace of its own."""

    name: str  # its __name__: dotted for a script, so that relative imports work
    cells: tuple[Cell, ...]
    borrowed: tuple[str, ...] = ()  # answers that it uses, but that another file holds


@dataclass(frozen=True)
class Problem:
    place: str
    message: str


@dataclass(frozen=True)
class Program:
    modules: dict[str, Module]  # by path
    homes: dict[str, str]  # an answer's top-level name -> the path of the module that holds it
    importable: dict[str, str] = field(default_factory=dict)  # dotted import name -> path
    broken: dict[str, Problem] = field(default_factory=dict)  # answers lost to a syntax error
    warnings: tuple[str, ...] = ()


def place(label: str, line: int) -> str:
    return f"{label}, line {line}" if ", cell " in label else f"{label}:{line}"


def body_form(function: ast.FunctionDef) -> str:
    """What a function does, whatever its layout, comments, docstring and placeholders."""
    return ";".join(ast.dump(node) for node in function.body if not _is_placeholder(node))


def is_blank(function: ast.FunctionDef, stub_form: str) -> bool:
    """Whether the student has added nothing to the stub whose `body_form` is `stub_form`."""
    return body_form(function) in ("", stub_form)


def _is_placeholder(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Return(value=None):
            return True
        case ast.Return(value=ast.Constant(value=None)):
            return True
        case ast.Raise(exc=ast.Name(id=name) | ast.Call(func=ast.Name(id=name))):
            return name == "NotImplementedError"
    return False
