"""CSV files as spreadsheets really save them."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from grader.errors import BadInput

_MOST_TITLE_ROWS = 50


@dataclass
class Table:
    path: Path
    header: list[str]
    rows: list[list[str]] = field(default_factory=list)
    """Each as long as the header."""
    flags: list[str] = field(default_factory=list)

    def column(self, *titles: str) -> int | None:
        """The first of these columns that there is, whatever its case and punctuation."""
        present = [simplified(title) for title in self.header]
        found = (present.index(key) for key in map(simplified, titles) if key in present)
        return next(found, None)

    def cell(self, row: list[str], *titles: str) -> str:
        column = self.column(*titles)
        return "" if column is None else row[column].strip()


def simplified(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())


def read_table(path: Path, is_header: Callable[[set[str]], bool], needs: str) -> Table:
    """Find the header, below any title rows, and with it the separator."""
    text, flags = _decoded(path)
    lines = io.StringIO(text, newline="").readlines()
    found = [
        (header, number, separator)
        for number, line in enumerate(lines[:_MOST_TITLE_ROWS], 1)
        for separator in ",;\t|"
        if is_header(set(map(simplified, header := _cells(line, separator))))
    ]
    if not found:
        raise BadInput(f"{path} has no header row with {needs}")
    header, start, separator = min(found, key=lambda each: (each[1], -len(each[0])))
    is_spaced = any(title.startswith(" ") for title in header[1:])  # typed as "id, name"
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=is_spaced, strict=True)
    table = Table(path, header, flags=flags)
    try:
        for row in reader:
            if any(cell.strip() for cell in row[len(header) :]):
                raise csv.Error("more cells than the header has; put text with commas in quotes")
            if any(cell.strip() for cell in row) and row != header:
                table.rows.append((row + [""] * len(header))[: len(header)])
    except csv.Error as error:
        problem = str(error).replace("unexpected end of data", "a quote is never closed")
        raise BadInput(f"{path}:{start + reader.line_num}: {problem}") from None
    return table


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator))


def _decoded(path: Path) -> tuple[str, list[str]]:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf")) or (b"\0" in raw and not is_utf16):
        raise BadInput(f"{path} is not a CSV file; save it as CSV UTF-8")
    try:
        return raw.decode("utf-16" if is_utf16 else "utf-8-sig").lstrip("\ufeff"), []
    except UnicodeDecodeError:
        flag = f"{path.name} is not UTF-8 and was read as Windows-1252; check accented names."
        return raw.decode("cp1252", "replace"), [flag]


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return stream.getvalue()


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a student's text as a formula."""
    return f"'{cell}" if re.match(r"\s*[-+=@].|[\t\r]", cell, re.DOTALL) else cell
