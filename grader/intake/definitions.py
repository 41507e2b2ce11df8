"""What each of the course's names is bound to, once a file has run from top to bottom."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from grader.course.config import Course
from grader.course.lessons import stub_forms_by_name as stub_forms
from grader.intake.documents import Document, ParsedCell
from grader.intake.repair import Loss
from grader.protocol.program import Problem, place
from grader.protocol.stubs import form as body_form
from grader.protocol.stubs import is_blank

MAX_IMPORT_CHAIN = 8

Kind = Literal[
    "written",  # a def, a class or a lambda with the student's own code in it
    "broken",  # the same, lost to a syntax error
    "guarded",  # the same, under a script's `if __name__ == "__main__"`
    "blank",  # an untouched stub
    "assigned",  # `tanh = np.tanh`: an answer, or only a trial variable
    "library",  # `from torch import tanh`
]


@dataclass(frozen=True)
class Definition:
    kind: Kind
    path: str
    place: str
    node: ast.stmt | None = None
    broken: dict[str, Problem] = field(default_factory=dict)
    replaced: "Definition | None" = None  # the written one before it in the same file

    @property
    def is_started(self) -> bool:
        return self.kind not in ("blank", "library")

    @property
    def form(self) -> str:
        """Equal for two definitions that do the same, whatever their comments and layout."""
        return _form(self.node) if self.node else ""


@lru_cache(maxsize=128)
def _form(node: ast.stmt) -> str:
    members = node.body if isinstance(node, ast.ClassDef) else [node]
    forms = (body_form(each) for each in members if isinstance(each, ast.FunctionDef))
    try:
        return "|".join(forms) or ast.dump(node)
    except (RecursionError, ValueError):
        return f"too deep to compare, line {node.lineno}"


class Finder:
    """Follows the top-level statements of a submission's files, and imports between them."""

    def __init__(self, course: Course) -> None:
        self._stubs = stub_forms(course)
        self._course_modules = {"exercises", *course.parts}
        self.part_of = {n.partition(".")[0]: todo.part for todo in course.todos for n in todo.names}
        self._importable: dict[str, Document] = {}
        self._found: dict[str, dict[str, Definition]] = {}
        self._chain = 0

    def find_all(
        self, documents: dict[str, Document], importable: dict[str, str]
    ) -> dict[str, dict[str, Definition]]:
        self._importable = {name: documents[path] for name, path in importable.items()}
        self._found = {}
        return {path: self._find(document) for path, document in documents.items()}

    def is_written(self, node: ast.stmt) -> bool:
        return isinstance(node, ast.FunctionDef | ast.ClassDef) and self._kind(node) == "written"

    def _find(self, document: Document) -> dict[str, Definition]:
        if document.path in self._found or self._chain > MAX_IMPORT_CHAIN:
            return self._found.get(document.path, {})
        found = self._found[document.path] = {}
        self._chain += 1
        for cell in document.cells:
            steps: list[tuple[ast.stmt | Loss, bool]] = [
                *top_level(cell.tree, document.is_notebook),
                *((loss, False) for loss in cell.losses),
            ]
            for step, is_guarded in sorted(steps, key=lambda each: each[0].lineno):
                if isinstance(step, Loss):
                    self._lose(found, step, document.path, cell)
                    continue
                for name, new in self._bindings(step, document.path, cell.label):
                    _bind(found, name, new, is_guarded)
        self._chain -= 1
        return found

    def _lose(self, found: dict[str, Definition], loss: Loss, path: str, cell: ParsedCell) -> None:
        """As in a notebook, a definition that does not parse leaves the one before it standing."""
        problem = Problem(place(cell.label, loss.lineno), loss.message)
        for lost in self._stubs.keys() & loss.names:
            name = lost.partition(".")[0]
            old = found.get(name)
            if old and old.replaced and old.node and not _has_method(old.node, lost):
                is_mended_class = lost != name and old.place == place(cell.label, old.node.lineno)
                if is_mended_class:
                    _leave_out(cell, old.node)
                    found[name] = old = old.replaced
            if old and old.kind == "written" and (lost == name or _has_method(old.node, lost)):
                continue
            broken = (old.broken if old else {}) | {lost: problem}
            node = old.node if old else None
            found[name] = Definition("broken", path, problem.place, node, broken)

    def _bindings(self, node: ast.stmt, path: str, label: str) -> Iterator[tuple[str, Definition]]:
        kinds: dict[str, Kind] = {}
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                kinds = {node.name: self._kind(node)} if node.name in self.part_of else {}
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                kind: Kind = "written" if isinstance(value, ast.Lambda) else "assigned"
                kinds = dict.fromkeys(
                    (n for each in targets for n in names_in(each, ast.Store)), kind
                )
            case ast.ImportFrom():
                module = node.module or ""
                source = self._importable.get(module)
                is_local = source or node.level or self._course_modules & {*module.split(".")}
                theirs = self._find(source) if source else {}
                for alias in node.names:
                    if not is_local:
                        kinds[alias.asname or alias.name] = "library"
                    elif alias.asname not in (None, alias.name):
                        kinds[alias.asname or ""] = "assigned"
                    else:
                        yield from [
                            (name, each)
                            for name, each in theirs.items()
                            if alias.name in (name, "*") and each.kind != "guarded"
                        ]
        for name, kind in kinds.items():
            if name in self.part_of:
                yield name, Definition(kind, path, place(label, node.lineno), node)

    def _kind(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> Kind:
        prefix, members = (
            (f"{node.name}.", node.body) if isinstance(node, ast.ClassDef) else ("", [node])
        )
        answers = {
            prefix + each.name: each for each in members if isinstance(each, ast.FunctionDef)
        }
        try:
            blank = [is_blank(f, self._stubs[n]) for n, f in answers.items() if n in self._stubs]
        except (RecursionError, ValueError):
            return "written"
        return "blank" if blank and all(blank) else "written"


def _bind(found: dict[str, Definition], name: str, new: Definition, is_guarded: bool) -> None:
    old = found.get(name)
    if is_guarded:
        if new.kind == "written" and (not old or old.kind in ("blank", "guarded")):
            found[name] = replace(new, kind="guarded")
    elif old and new.kind == "assigned" and new.node and name in names_in(new.node, ast.Load):
        return  # `relu = np.vectorize(relu)` is still the same answer
    elif old and old.kind == "broken" and new.kind == "blank":
        return
    elif old:
        earlier = replace(old, replaced=None) if old.kind == "written" else old.replaced
        # Running the same cell twice must not hide a different answer before it.
        is_repeat = old.replaced and old.form == new.form
        found[name] = replace(new, replaced=old.replaced if is_repeat else earlier)
    else:
        found[name] = new


def top_level(tree: ast.Module, is_main: bool) -> Iterator[tuple[ast.stmt, bool]]:
    """The statements that bind names in the module, each with whether a main guard hides it."""
    pending = [(node, False) for node in reversed(tree.body)]
    while pending:
        node, is_guarded = pending.pop()
        yield node, is_guarded
        if isinstance(node, ast.If | ast.Try | ast.With | ast.For | ast.While):
            is_guard = isinstance(node, ast.If) and "__name__" in names_in(node.test, ast.Load)
            pending += [
                (each, is_guarded or (is_guard and not is_main)) for each in node.body[::-1]
            ]
            blocks = [getattr(node, "orelse", []), getattr(node, "finalbody", [])]
            blocks += [handler.body for handler in getattr(node, "handlers", [])]
            pending += [(each, is_guarded) for block in blocks for each in block]


def names_in(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def names_used(document: Document) -> set[str]:
    return {name for cell in document.cells for name in names_in(cell.tree, ast.Load)}


def _has_method(node: ast.stmt | None, name: str) -> bool:
    members = node.body if isinstance(node, ast.ClassDef) else []
    return any(getattr(member, "name", "") == name.partition(".")[2] for member in members)


def _leave_out(cell: ParsedCell, node: ast.stmt) -> None:
    lines, end = cell.source.split("\n"), node.end_lineno or node.lineno
    lines[node.lineno - 1 : end] = [""] * (end - node.lineno + 1)
    cell.source = "\n".join(lines)
