"""Imports that a file needs before it has made them, because it was reordered or split."""

import ast
from collections.abc import Iterator

from grader.intake.definitions import names_in, names_used, top_level
from grader.intake.documents import Document
from grader.intake.naming import LIBRARIES
from grader.protocol.program import Cell, place

Imports = dict[str, tuple[str, str]]  # a name -> the statement that imports it, and its place


def library_imports(documents: list[Document]) -> Imports:
    """Where several files import one name, the first has it."""
    found: Imports = {}
    for document in documents:
        for cell in document.cells:
            for node, _ in top_level(cell.tree, is_main=True):
                for name, library, statement in _imported(node):
                    if library.partition(".")[0] in LIBRARIES:
                        found.setdefault(name, (statement, place(cell.label, node.lineno)))
    return found


def missing_imports(document: Document, everyones: Imports) -> tuple[list[Cell], list[str]]:
    """A cell to run first, and a warning about it; or neither, if the file is in order."""
    bound: set[str] = set()
    too_early: set[str] = set()
    has_imports = False
    for cell in document.cells:
        for node, is_guarded in top_level(cell.tree, document.is_notebook):
            if is_guarded:
                continue
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                too_early |= _needed_to_define(node) - bound
                bound.add(node.name)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                bound |= {name for name, _, _ in _imported(node)}
                has_imports = True
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                bound |= names_in(node, ast.Store)
    # A file with imports of its own stands alone: if it lacks one, that is a mistake in it.
    offered = library_imports([document])
    if not has_imports:
        offered = everyones | offered
        too_early |= _free_names(document) - bound
    if not (names := sorted(too_early & offered.keys())):
        return [], []
    source = "\n".join(offered[name][0] for name in names)
    warning = (
        f"{document.path} uses {', '.join(names[:5])} before importing it, so the import at "
        f"{offered[names[0]][1]} was run first. Put imports at the top of each file."
    )
    return [Cell(f"{document.path}, cell of imports", source)], [warning]


def _imported(node: ast.stmt) -> Iterator[tuple[str, str, str]]:
    """For each name that a statement imports: the name, its module, and an import of it alone."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            yield name, alias.name, f"import {ast.unparse(alias)}"
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        for alias in node.names:
            yield alias.asname or alias.name, module, f"from {module} import {ast.unparse(alias)}"


def _needed_to_define(node: ast.FunctionDef | ast.ClassDef) -> set[str]:
    """The names in decorators, base classes, annotations and defaults. A body runs later."""
    if isinstance(node, ast.FunctionDef):
        parts, methods = [node.args, *filter(None, [node.returns])], []
    else:
        parts = [*node.bases]
        methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
    needed = [names_in(part, ast.Load) for part in [*node.decorator_list, *parts]]
    return set().union(*needed, *map(_needed_to_define, methods))


def _free_names(document: Document) -> set[str]:
    """The names that are read, but are nowhere a parameter or a variable."""
    own = set()
    for cell in document.cells:
        own |= names_in(cell.tree, ast.Store)
        own |= {node.arg for node in ast.walk(cell.tree) if isinstance(node, ast.arg)}
    return names_used(document) - own
