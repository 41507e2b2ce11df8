"""From the files of one submission to the Program that the worker runs."""

import ast
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

from grader.course.config import Course
from grader.errors import Unreadable
from grader.intake import naming
from grader.intake.choice import Found, choose, misplaced
from grader.intake.definitions import Definition, Finder, names_used
from grader.intake.documents import Document, ParsedCell, read_documents
from grader.intake.gather import Gathered, gather, is_named_as_code
from grader.intake.imports import library_imports, missing_imports
from grader.intake.repair import Parser
from grader.protocol.program import KIT_NAME, AnswerKey, Cell, Module, Program, place

MAX_WARNINGS_OF_A_KIND = 10


def read_program(sources: Mapping[str, Path], course: Course) -> Program:
    """Read the files and folders in `sources`, each shown under its key.

    Raises Unreadable when there is nothing to grade.
    """
    gathered, finder, parser = gather(sources), Finder(course), Parser()
    documents, passed_over = _read(gathered, finder, parser)
    scripts_first = sorted(documents, key=lambda path: documents[path].is_notebook)
    importable = naming.import_names(scripts_first, course.parts)
    found = finder.find_all(documents, importable)
    chosen, choices = _choose_all(found, documents, finder, parser)
    unread = [f"{path} was not read: {why}" for path, why in sorted(gathered.unread.items())]
    if unread and not any(each.is_started for each in chosen.values()):
        raise Unreadable(unread[0])
    if not any(cell.text.strip() for document in documents.values() for cell in document.written):
        raise Unreadable(_nothing_here(gathered, documents))

    homes = {name: each.path for name, each in chosen.items() if each.node}
    in_use = {each.path for each in chosen.values()}
    used_first = sorted(documents.values(), key=lambda document: document.path not in in_use)
    imports, supplied = library_imports(used_first), []
    names = naming.module_names(documents)
    names |= {each.path: "__main__" for each in chosen.values() if each.kind == "guarded"}
    modules = {}
    for path, document in documents.items():
        first, notes = missing_imports(document, imports) if path in in_use else ([], [])
        supplied += notes
        modules[path] = Module(
            "__main__" if document.is_notebook else names[path],
            (
                *first,
                *(Cell(cell.label, cell.source) for cell in document.cells if not _is_kit(cell)),
            ),
            _borrowed(document, found[path], homes, finder.part_of, course),
        )
    broken = {name: problem for each in chosen.values() for name, problem in each.broken.items()}
    warnings = [
        *_capped([f"{line}." for line in unread]),
        *_capped(_syntax_errors(used_first)),
        *passed_over,
        *choices,
        *_capped(supplied),
    ]
    return Program(
        modules,
        {AnswerKey(finder.part_of[name], name): path for name, path in homes.items()},
        importable,
        {AnswerKey(finder.part_of[n.partition(".")[0]], n): found for n, found in broken.items()},
        tuple(warnings),
    )


def started_answers(file: Path, course: Course) -> set[str]:
    """The names that a file or an archive has more than a stub for."""
    finder = Finder(course)
    try:
        documents, _ = _read(gather({file.name: file}), finder, Parser())
    except Unreadable:
        return set()
    found = finder.find_all(documents, {}).values()
    return {name for names in found for name, each in names.items() if each.is_started}


def _choose_all(
    found: Found, documents: dict[str, Document], finder: Finder, parser: Parser
) -> tuple[dict[str, Definition], list[str]]:
    """The definition that is graded for each name, and the warnings about those choices."""
    chosen: dict[str, Definition] = {}
    warnings = []
    for name in finder.part_of:
        if choice := choose(name, found, finder.part_of):
            chosen[name], notes = choice
            warnings += notes
        best = chosen.get(name)
        if not best or not (best.is_started or best.replaced):
            warnings += misplaced(name, [*documents.values()], finder, parser)
    return chosen, warnings


def _read(
    gathered: Gathered, finder: Finder, parser: Parser
) -> tuple[dict[str, Document], list[str]]:
    """The documents by path, the likeliest first, and a warning if a folder was passed over.

    Folders named like the course's own are read only if nothing outside them defines an answer.
    """
    documents: dict[str, Document] = {}
    # Small files first, so that one huge file cannot use up the parser's allowance for the rest.
    paths = sorted(gathered.files, key=lambda p: (naming.kit_depth(p), len(gathered.files[p]), p))
    warnings = []
    for _, group in groupby(paths, naming.kit_depth):
        tier = list(group)
        found = finder.find_all(documents, {})
        kinds = {each.kind for names in found.values() for each in names.values()}
        if kinds - {"assigned", "library"}:
            if "written" not in kinds and any("solutions/" in path for path in tier):
                warnings.append(
                    "solutions/ was not read: it is named like the course's own folder."
                )
            break
        for path in tier:
            try:
                read = read_documents(path, gathered.files[path], [*finder.part_of], parser)
                documents |= {document.path: document for document in read}
            except Unreadable as error:
                if is_named_as_code(path) or b'"cell_type"' in gathered.files[path][:1000]:
                    gathered.unread[path] = str(error)
    order = sorted(documents, key=lambda path: (-naming.backup_marks(path), naming.recency(path)))
    return {path: documents[path] for path in reversed(order)}, warnings


def _nothing_here(gathered: Gathered, documents: dict[str, Document]) -> str:
    if documents:
        return f"there is no code in {next(iter(documents))}"
    if others := sorted([*gathered.others, *gathered.files]):
        return f"there is no Python file or notebook, only {', '.join(others[:3])}"
    return "the submission is empty"


def _borrowed(
    document: Document,
    own: dict[str, Definition],
    homes: dict[str, str],
    part_of: dict[str, str],
    course: Course,
) -> tuple[AnswerKey, ...]:
    """The answers that a file uses and another holds. A library's, such as torch's relu, stays."""
    parts = {part_of[name] for name in own}
    if not _imports_everything(document):
        # Not those of other assignments, or a verdict would depend on how much is being graded.
        together = [each.parts for each in course.assignments.values()]
        parts = {part for each in together if not own or parts & set(each) for part in each}
    lacking = {
        name
        for name, home in homes.items()
        if home != document.path
        and part_of[name] in parts
        and (name not in own or own[name].kind in ("blank", "broken", "guarded"))
    }
    used = sorted(lacking & names_used(document)) if lacking else []
    return tuple(AnswerKey(part_of[name], name) for name in used)


def _is_kit(cell: ParsedCell) -> bool:
    """A released notebook's set-up cell does nothing in a worker, and is too long to send there."""
    match cell.tree.body:
        case [ast.If(test=ast.Compare(left=ast.Constant(value=name)), orelse=[])]:
            return name == KIT_NAME
    return False


def _imports_everything(document: Document) -> bool:
    return any(
        isinstance(node, ast.ImportFrom)
        and node.names[0].name == "*"
        and (node.module or "").partition(".")[0] in naming.LIBRARIES
        for cell in document.cells
        for node in cell.tree.body
    )


def _syntax_errors(documents: list[Document]) -> list[str]:
    return [
        f"{place(cell.label, loss.lineno)}: syntax error: {loss.message[:200].rstrip('.')}. "
        + (f"This definition of {loss.names[0][:80]}" if loss.names else "This statement")
        + " was left out."
        for document in documents
        for cell in document.cells
        for loss in cell.losses
    ]


def _capped(warnings: list[str]) -> list[str]:
    kept, extra = warnings[:MAX_WARNINGS_OF_A_KIND], warnings[MAX_WARNINGS_OF_A_KIND:]
    return [*kept, f"... and {len(extra)} more like that."] if extra else kept
