"""Making a cell parse: magics become Python, and a statement with a syntax error is blanked.

Valid Python is returned untouched, and every line keeps its number.
"""

import ast
import re
import warnings
from dataclasses import dataclass

from grader.errors import Unreadable
from grader.intake import magics
from grader.intake.magics import indent_of

# For one submission, in characters parsed or scanned. It bounds the time that any input takes.
MAX_EFFORT = 3_000_000

_TOKEN = re.compile(r"""\\.?|\"\"\"|'''|["'#()\[\]{}]""")
_CLAUSE = re.compile(r"\s*+(else|elif|except|finally)\b")
_DEFINITION = re.compile(r"\s*+(?:async\s++)?(def|class)\s++(\w++)")
_MISSPELT_DEFINITION = re.compile(r"\s*+(?:(\w++)\s++)?(\w++)\s*+[(（].*[:：]\s*+$")
_FRESH_START = re.compile(r"\s*+(@\w|(async|def|class|import|from|if|try)\b|\w++ = |[!%]\w)")
_NEXT_CELL = re.compile(r"# ?%%|# In\[|%%|(def|class|import|from) |@\w")
_HAS_MEMBERS = re.compile(r"(class\s|if __name__).*:\s*+(#.*)?$")


@dataclass(frozen=True)
class Loss:
    """A statement that was left out."""

    lineno: int  # named as on a statement that parsed
    message: str
    names: tuple[str, ...]  # what it would have defined: "relu", or "Layer.forward"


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
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source)
                compile(tree, "", "exec", dont_inherit=True)  # finds more, such as a stray return
        except SyntaxError as error:
            return error
        except (ValueError, OverflowError) as error:
            return SyntaxError(str(error))
        except (RecursionError, MemoryError):
            return SyntaxError("too deeply nested")
        return tree

    def repair(self, source: str) -> tuple[str, ast.Module, list[Loss]]:
        if isinstance(tree := self.parse(source), ast.Module):
            return source, tree, []
        draft = _Draft(self, _without_margin(source))
        magics.fill_emptied_blocks(draft.lines)
        draft.mend(0, len(draft.lines), margin="", owner="")
        source = "\n".join(draft.lines)
        try:
            with warnings.catch_warnings(action="ignore"):
                return source, ast.parse(source), draft.losses
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return "", ast.parse(""), [Loss(tree.lineno or 1, tree.msg, ())]


def _without_margin(source: str) -> list[str]:
    """Like IPython, overlook the margin or the prompts of pasted code."""
    # Nobody types a NUL, or the BOM that merged files repeat, and an editor shows neither.
    lines = [line.removeprefix("\ufeff") for line in source.replace("\0", "").split("\n")]
    first = next((line for line in lines if _is_code(line)), "")
    if first.startswith(">>> "):
        return [re.sub(r"^(>>>|\.\.\.)( |$)", "", line) for line in lines]
    margin = _margin(first)
    if all(line.startswith(margin) for line in lines if _DEFINITION.match(line)):
        return [line.removeprefix(margin) for line in lines]
    return [line.lstrip() if line is first else line for line in lines]


def _is_code(line: str) -> bool:
    return line.lstrip(" \t\f")[:1] not in ("", "#")


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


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
                if unfinished is not None and has_return and not _names(lines, ""):
                    self._blank(unfinished, end, margin, owner, error)  # its last lines slipped out
                elif margin or not self._mend_members(start, end):
                    self._blank(start, end, margin, owner, error)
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
                else:
                    depth += (token in "([{") - (token in ")]}")
            if token != "\\" and len(quote) < 3 and (depth <= 0 or quote):
                return number + 1
        return stop

    def _error(self, start: int, end: int, margin: str) -> Loss | None:
        header = ["class _:", f"{margin}pass"] if margin else []
        error = self.parser.parse("\n".join([*header, *self.lines[start:end], ""]))
        if isinstance(error, ast.Module):
            return None
        shift = start - len(header)
        # Python's message can name a line too.
        message = re.sub(r"(?<=line )\d{1,9}", lambda line: str(int(line[0]) + shift), error.msg)
        return Loss(max((error.lineno or 0) + shift, start + 1), message, ())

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
        margins = [_margin(line) for line in before[1:] if _is_code(line)]
        if not _HAS_MEMBERS.match(header) or not margins or not margins[0]:
            return False
        named = _DEFINITION.match(header)
        self.mend(start + 1, end, margins[0], f"{named[2]}." if named else "")
        if self._error(start, end, "") is None:
            return True
        self.lines[start:end] = before
        del self.losses[known:]
        return False

    def _blank(self, start: int, end: int, margin: str, owner: str, error: Loss) -> None:
        last = max(number for number in range(start, end) if _is_code(self.lines[number]))
        line = error.lineno if error.lineno <= last + 1 else start + 1
        self.losses.append(Loss(line, error.message, _names(self.lines[start:end], owner)))
        self.lines[start:end] = [f"{margin}pass"] + [""] * (end - start - 1)


def _names(lines: list[str], owner: str) -> tuple[str, ...]:
    """What some broken lines were meant to define."""
    first = lines[0]
    if lambda_name := re.match(r"\s*+(\w++)\s*+=\s*+lambda\b", first):
        return (owner + lambda_name[1],)
    found = [each for line in lines if (each := _DEFINITION.match(line))]
    if not found and (misspelt := _MISSPELT_DEFINITION.match(first)):
        found = [] if misspelt[1] in ("if", "elif", "while", "with") else [misspelt]
    if found and found[0][1] == "class":
        return (owner + found[0][2], *(f"{found[0][2]}.{each[2]}" for each in found[1:]))
    return tuple(owner + each[2] for each in found)
