"""Making a cell parse: magics become Python, and a statement with a syntax error is left out.

Valid Python is returned untouched, and every line keeps its number.
"""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache

from grader.errors import Unreadable
from grader.intake import magics
from grader.intake.error_causes import CONFLICT_MARKER, unusual_cause
from grader.intake.magics import indent_of
from grader.syntax import margin_of

# For one submission, in characters parsed or scanned. It bounds the time that any input takes.
MAX_EFFORT = 3_000_000
MAX_REMEMBERED_LENGTH = 20_000

_TOKEN = re.compile(r"""\\.?|\"\"\"|'''|["'#()\[\]{}]""")
_CLAUSE = re.compile(r"\s*+(else|elif|except|finally)\b")
_DEFINITION = re.compile(r"\s*+(?:async\s++)?(?P<keyword>def|class)\s++(?P<name>\w++)")
_MISSPELT_DEFINITION = re.compile(
    r"\s*+(?:(?P<keyword>\w++)\s++)?(?P<name>\w++)\s*+[(（].*[:：]\s*+$"
)
_FRESH_START = re.compile(r"\s*+(@\w|(async|def|class|import|from|if|try)\b|\w++ = |[!%]\w)")
_NEXT_CELL = re.compile(r"# ?%%|# In\[|%%|(def|class|import|from) |@\w")
_HAS_MEMBERS = re.compile(r"(class\s|if __name__).*:\s*+(#.*)?$")

_Error = tuple[int, str]  # a line and a message


@dataclass(frozen=True)
class Loss:
    """A statement that was left out. Lines are counted from 1."""

    lineno: int  # its first line, named as on a statement that parsed
    end_lineno: int
    error_line: int
    message: str
    names: tuple[str, ...] = ()  # what it would have defined: "relu", or "Layer.forward"
    is_typo: bool = True  # False for a merge conflict, or for syntax from a newer Python


@dataclass(frozen=True, eq=False)
class ParsedCell:
    label: str
    text: str  # as it was written
    source: str  # as it will run
    tree: ast.Module
    losses: list[Loss]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


class Parser:
    """Parses the cells of one submission, within one allowance of effort."""

    def __init__(self) -> None:
        self._effort = 0

    def spend(self, characters: int) -> None:
        self._effort += characters
        if self._effort > MAX_EFFORT:
            raise Unreadable("the submission has too much code, or too many syntax errors")

    def parse(self, source: str) -> ast.Module | SyntaxError:
        self.spend(len(source) + 30 * source.count("\n") + 50)
        return _parse_again(source) if len(source) <= MAX_REMEMBERED_LENGTH else _parse(source)

    def parse_cell(self, label: str, text: str) -> ParsedCell:
        parsed = self.parse(text)
        if isinstance(parsed, ast.Module):
            return ParsedCell(label, text, text, parsed, [])
        draft = _Draft(self, _without_margin(text))
        magics.fill_emptied_blocks(draft.lines)
        _indent_conflict_markers(draft.lines)
        draft.mend(0, len(draft.lines), margin="", owner="")
        source = "\n".join(draft.lines)
        try:
            with warnings.catch_warnings(action="ignore"):
                return ParsedCell(label, text, source, ast.parse(source), draft.losses)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            whole_cell = Loss(1, len(draft.lines), parsed.lineno or 1, parsed.msg)
            return ParsedCell(label, text, "", ast.parse(""), [whole_cell])


def _parse(source: str) -> ast.Module | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            # Compiling finds more than parsing does, such as a stray return.
            compile(source, "", "exec", dont_inherit=True)
            return ast.parse(source)
    except SyntaxError as error:
        return error.with_traceback(None)
    except (ValueError, OverflowError) as error:
        return SyntaxError(str(error))
    except (RecursionError, MemoryError):
        return SyntaxError("too deeply nested")


# A class shares its notebook's given cells, and a save changes one file of many.
_parse_again = lru_cache(maxsize=48)(_parse)


def _indent_conflict_markers(lines: list[str]) -> None:
    """git's markers start at the margin. Indented, they spoil the definition that they are in."""
    margin_below = ""
    for number in reversed(range(len(lines))):
        if CONFLICT_MARKER.match(lines[number]):
            lines[number] = margin_below + lines[number]
        elif _is_code(lines[number]):
            margin_below = margin_of(lines[number])


def _without_margin(source: str) -> list[str]:
    """Like IPython, overlook the margin or the prompts of pasted code."""
    # Nobody types a NUL, or the BOM that merged files repeat, and an editor shows neither.
    lines = [line.removeprefix("\ufeff") for line in source.replace("\0", "").split("\n")]
    first = next((line for line in lines if _is_code(line)), "")
    if first.startswith(">>> "):
        return [re.sub(r"^(>>>|\.\.\.)( |$)", "", line) for line in lines]
    margin = margin_of(first)
    if all(line.startswith(margin) for line in lines if _DEFINITION.match(line)):
        return [line.removeprefix(margin) for line in lines]
    return [line.lstrip() if line is first else line for line in lines]


def _is_code(line: str) -> bool:
    return line.lstrip(" \t\f")[:1] not in ("", "#")


class _Draft:
    """The lines of a cell, mended in place one statement at a time."""

    def __init__(self, parser: Parser, lines: list[str]) -> None:
        self.parser, self.lines = parser, lines
        self.losses: list[Loss] = []

    def mend(self, start: int, stop: int, margin: str, owner: str) -> None:
        """Mend the statements of a block that is indented by `margin`, in the class `owner`."""
        unfinished = None  # where the function above starts, if it has not returned yet
        while start < stop:
            if not _is_code(self.lines[start]):
                start += 1
                continue
            end = self._statement_end(start, stop)
            error = self._error(start, end, margin)
            if error is None:
                code = [line for line in self.lines[start:end] if _is_code(line)]
                if any(_DEFINITION.match(line) for line in code):
                    returns = any(line.lstrip().startswith("return") for line in code)
                    unfinished = None if returns or code[0].startswith("class") else start
            else:
                end = self._broken_end(start, end)
                lines = self.lines[start:end]
                has_return = any(line.lstrip().startswith("return") for line in lines)
                if unfinished is not None and has_return and not _intended_names(lines, ""):
                    # The last lines of the function above have lost their indentation.
                    self._leave_out(unfinished, end, margin, owner, error)
                elif margin or not self._mend_members(start, end):
                    self._leave_out(start, end, margin, owner, error)
                unfinished = None
            start = end

    def _statement_end(self, start: int, stop: int) -> int:
        """The line after the statement at `start`. Magics on the way are replaced."""
        indent, body_indent = indent_of(self.lines[start]), 0
        number, in_header = start, True
        while number < stop:
            line = self.lines[number]
            if not _is_code(line):
                number += 1
                continue
            if not in_header:
                if indent_of(line) <= indent and not _CLAUSE.match(line):
                    break
                if indent_of(line) < body_indent and _DEFINITION.match(line):
                    break
                body_indent = body_indent or indent_of(line)
            in_header = in_header and line.lstrip().startswith("@")
            self._replace_magic(number, stop)
            number = self._logical_line_end(number, stop)
        return number

    def _replace_magic(self, number: int, stop: int) -> None:
        line = self.lines[number]
        if (plain := magics.plain_line(line)) is None:
            return
        self.lines[number] = plain
        is_continued = line.endswith("\\") and not plain.endswith("\\")
        hides_body = magics.hides_body(line)
        for below in range(number + 1, stop):
            if not is_continued and (not hides_body or _NEXT_CELL.match(self.lines[below])):
                break
            is_continued, self.lines[below] = self.lines[below].endswith("\\"), ""

    def _logical_line_end(self, start: int, stop: int) -> int:
        """The line after the one on which the brackets and strings opened at `start` close."""
        depth, quote = 0, ""
        for number in range(start, stop):
            self.parser.spend(len(self.lines[number]) + 1)
            token = ""
            for token in _TOKEN.findall(self.lines[number]):
                if quote:
                    quote = "" if token.startswith(quote) else quote
                elif token == "#":
                    break
                elif token[0] in "\"'":
                    quote = token
                elif token in "([{":
                    depth += 1
                elif token in ")]}":
                    depth -= 1
            if token != "\\" and len(quote) < 3 and (depth <= 0 or quote):
                return number + 1
        return stop

    def _parse(self, statement: str, margin: str) -> ast.Module | SyntaxError:
        """Parse one statement. Two lines are put above it, in case it is a class's member."""
        header = f"class _:\n{margin}pass" if margin else "\n"
        return self.parser.parse(f"{header}\n{statement}\n")

    def _error(self, start: int, end: int, margin: str) -> _Error | None:
        """The line and the message of the statement's syntax error, if it has one."""
        error = self._parse("\n".join(self.lines[start:end]), margin)
        if isinstance(error, ast.Module):
            return None
        shift = start - 2
        # Python's message can name a line too.
        message = re.sub(r"(?<=line )\d{1,9}", lambda line: str(int(line[0]) + shift), error.msg)
        return max((error.lineno or 0) + shift, start + 1), message

    def _broken_end(self, start: int, end: int) -> int:
        """An unclosed bracket or quote runs on, so look for the next statement by its shape."""
        indent = indent_of(self.lines[start])
        while start < end - 1 and self.lines[start].lstrip().startswith("@"):
            start += 1
        for number in range(start + 1, end):
            if indent_of(self.lines[number]) <= indent and _FRESH_START.match(self.lines[number]):
                return number
        return end

    def _mend_members(self, start: int, end: int) -> bool:
        """Try to save a class, or a main block, by leaving out only its broken members."""
        header, before, known = self.lines[start], self.lines[start:end], len(self.losses)
        margins = [margin_of(line) for line in before[1:] if _is_code(line)]
        if not _HAS_MEMBERS.match(header) or not margins or not margins[0]:
            return False
        named = _DEFINITION.match(header)
        self.mend(start + 1, end, margins[0], named["name"] + "." if named else "")
        if self._error(start, end, "") is None:
            return True
        self.lines[start:end] = before
        del self.losses[known:]
        return False

    def _leave_out(self, start: int, end: int, margin: str, owner: str, error: _Error) -> None:
        def parses(statement: str) -> bool:
            return isinstance(self._parse(statement, margin), ast.Module)

        lines = self.lines[start:end]
        last = 1 + max(number for number in range(start, end) if _is_code(self.lines[number]))
        error_line, message = error
        if error_line > last:
            error_line = start + 1
        cause = unusual_cause("\n".join(lines), parses)
        names = _intended_names(lines, owner)
        self.losses.append(Loss(start + 1, last, error_line, cause or message, names, not cause))
        self.lines[start:end] = [f"{margin}pass"] + [""] * (end - start - 1)


def _intended_names(lines: list[str], owner: str) -> tuple[str, ...]:
    """What some broken lines were meant to define."""
    first = lines[0]
    if lambda_name := re.match(r"\s*+(\w++)\s*+=\s*+lambda\b", first):
        return (owner + lambda_name[1],)
    headers = [header for line in lines if (header := _DEFINITION.match(line))]
    if not headers:
        misspelt = _MISSPELT_DEFINITION.match(first)
        if misspelt and misspelt["keyword"] not in ("if", "elif", "while", "with"):
            return (owner + misspelt["name"],)
        return ()
    names = [header["name"] for header in headers]
    if headers[0]["keyword"] == "class":
        return (owner + names[0], *(f"{names[0]}.{method}" for method in names[1:]))
    return tuple(owner + name for name in names)
