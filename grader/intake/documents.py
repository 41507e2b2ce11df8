"""One file of a submission, parsed: its runnable cells, and what had to be left out."""

import ast
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.errors import Unreadable
from grader.intake import magics, text
from grader.intake.gather import is_named_as_code
from grader.intake.repair import Loss, Parser
from grader.intake.text import RawCell

MAX_CODE_CHARACTERS = 600_000
MAX_CODE_LINES = 15_000


@dataclass
class ParsedCell:
    label: str
    source: str
    tree: ast.Module
    losses: list[Loss]


@dataclass
class Document:
    path: str
    is_notebook: bool
    written: list[RawCell] = field(default_factory=list)  # as the student wrote it, markdown too
    cells: list[ParsedCell] = field(default_factory=list)

    def add(self, cell: RawCell, parser: Parser) -> None:
        self.written.append(cell)
        parser.spend(20)
        if cell.is_code and cell.text.strip():
            self.cells.append(ParsedCell(cell.label, *parser.repair(cell.text)))


def read_documents(path: str, raw: bytes, names: list[str], parser: Parser) -> list[Document]:
    """A script, or a notebook and the modules that it writes; nothing if the file is neither."""
    content = text.decode(raw)
    defines = re.search(rf"(?m)^(def|class) +({'|'.join(names)})\b", content[:MAX_CODE_CHARACTERS])
    if text.looks_like_notebook(content) or (path.lower().endswith(".ipynb") and not defines):
        cells, is_notebook = text.notebook_cells(path, content), True
    elif defines or is_named_as_code(path):
        cells, is_notebook = _script_cells(path, content), False
    else:
        return []
    code = "\n".join(cell.text for cell in cells if cell.is_code)
    if code.count("\n") > MAX_CODE_LINES:
        raise Unreadable(f"it has more than {MAX_CODE_LINES:,} lines of code")
    if len(code) > MAX_CODE_CHARACTERS:
        raise Unreadable(f"it has more than {MAX_CODE_CHARACTERS:,} characters of code")
    document = Document(path, is_notebook)
    modules: dict[str, Document] = {}
    for cell in cells:
        if cell.is_code and (is_notebook or len(cells) > 1):
            if written := magics.written_file(cell.text):
                name, body, appends = written
                if name.endswith(".py"):
                    name = "/".join([path, *PurePosixPath(name.lstrip("/")).parts[-4:]])
                    if not appends or name not in modules:
                        modules[name] = Document(name, is_notebook=False)
                    modules[name].add(cell._replace(text=body), parser)
                    continue
            if written or magics.hides_body(cell.text):
                cell = cell._replace(is_code=False)
        document.add(cell, parser)
    return [document, *modules.values()]


def _script_cells(path: str, content: str) -> list[RawCell]:
    script = text.script_text(content)
    cells = magics.restored(script) if len(script) <= MAX_CODE_CHARACTERS else [script]
    if len(cells) == 1:
        return [RawCell(path, cells[0])]
    return [RawCell(f"{path}, cell {n}", text.tidy(cell)) for n, cell in enumerate(cells, 1)]
