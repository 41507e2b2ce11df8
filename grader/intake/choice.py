"""Which file's answer counts, and what the student should be told about that."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile

from grader.errors import Unreadable
from grader.intake import naming
from grader.intake.definitions import Definition, Finder
from grader.intake.documents import Document
from grader.intake.repair import Parser
from grader.intake.text import RawCell
from grader.protocol.program import KIT_NAME, place

Found = dict[str, dict[str, Definition]]  # path -> name -> what the name is bound to there

ANSWER, LIKELY_ANSWER, STUB, STRAY = 3, 2, 1, 0
_SET_UP = f'if "{KIT_NAME}" not in globals()'  # the cell that carries the kit


def choose(name: str, found: Found, part_of: dict[str, str]) -> tuple[Definition, list[str]] | None:
    """The definition of `name` that is graded, with the warnings about that choice."""
    ranks = {path: _rank(name, path, found, part_of) for path in found if name in found[path]}
    if not ranks:
        return None
    best, *others = (found[path][name] for path in sorted(ranks, key=ranks.__getitem__)[::-1])
    notes = []
    rivals = dict.fromkeys(
        other.place
        for other in others
        if other.kind in ("written", "broken") and other.form != best.form
    )
    if rivals:
        listed = " and ".join(islice(rivals, 3))
        notes.append(f"{name} is taken from {best.place}, not from the different one at {listed}.")
    if best.replaced and best.replaced.form != best.form:
        notes.append(
            f"{name} is defined more than once. The last, at {best.place}, "
            f"replaces the one at {best.replaced.place}."
        )
    if best.kind == "guarded":
        notes.append(
            f'{best.place}: {name} is defined under `if __name__ == "__main__"`, '
            "so that block was run. Move it out of the block."
        )
    return best, notes


def _rank(name: str, path: str, found: Found, part_of: dict[str, str]) -> tuple[object, ...]:
    """Higher wins. docs/submissions.md lists the same rules in the same order."""
    definition = found[path][name]
    is_own_file = naming.is_named_after(path, part_of[name])
    # A file that answers more of the part is more likely the work, and not a trial or a user of it.
    answered = sum(
        each.kind in ("written", "broken") and each.path == path and part_of[other] == part_of[name]
        for other, each in found[path].items()
    )
    match definition.kind:
        case "written" | "broken":
            level = ANSWER
        case "assigned" if is_own_file:
            level = ANSWER
        case "guarded":
            level = LIKELY_ANSWER
        case "blank":
            level = STUB
        case _:
            level = LIKELY_ANSWER if is_own_file or answered else STRAY
    is_at_home = is_own_file or definition.path == path  # not merely imported here
    copy_number, *tie_break = naming.recency(path)
    is_whole = definition.kind != "broken"
    by_path = -naming.backup_marks(path), is_own_file, copy_number
    return level, is_at_home, by_path, answered, is_whole, tie_break


def misplaced(name: str, documents: list[Document], finder: Finder, parser: Parser) -> list[str]:
    """A warning, if `name` is written out somewhere that never runs."""
    cells = (
        cell
        for document in documents
        for cell in document.written
        if name in cell.text and not (document.is_notebook and _SET_UP in cell.text)
    )
    with suppress(Unreadable):  # the parser's allowance is used up
        for cell in cells:
            parser.spend(len(cell.text) // 50)
            for line, margin, block in islice(_blocks(name, cell.text), 5):
                tree = parser.parse(block)
                if isinstance(tree, ast.Module) and finder.is_written(tree.body[0]):
                    return [f"{place(cell.label, line)}: {name} is only {_where(cell, margin)}."]
    return []


def _where(cell: RawCell, margin: str) -> str:
    if not cell.is_code:
        return "in a markdown or other cell that is not run. Move it to a code cell"
    if "#" not in margin:
        return "inside a string or another definition. Move it to the top level"
    if re.search(r"(?m)^# %%[a-z]", cell.text):
        return "in a cell that Colab commented out. Hand in the .ipynb instead"
    return "in commented-out code. Remove the # signs"


def _blocks(name: str, text: str) -> Iterator[tuple[int, str, str]]:
    """Each stretch of text that reads like a definition of `name`: its line, margin and code."""
    opening = rf"(?m)^([ \t#>]*+)(?:(?:\w++ = )?(\"{{3}}|'{{3}}))?((?:def|class) {name}\b.*)"
    for start in re.finditer(opening, text):
        margin, below = start[1], text[start.end() : start.end() + 20_000].split("\n")[1:]
        body = [line[len(margin) :] for line in takewhile(partial(_is_inside, margin), below)]
        block = "\n".join([start[3], *body]).rstrip()
        for quotes in '"""', "'''":
            if block.count(quotes) % 2:
                block = block.removesuffix(quotes)
        yield text.count("\n", 0, start.start()) + 1, margin, block


def _is_inside(margin: str, line: str) -> bool:
    return not line.strip(" \t#>") or line.startswith((f"{margin} ", f"{margin}\t", f"{margin})"))
