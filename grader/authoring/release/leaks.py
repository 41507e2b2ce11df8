"""Search the files that students will receive for anything that they must not."""

import ast
import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress

from grader.authoring.answer_search import AnswerSearch
from grader.authoring.release.bundles import read_files
from grader.course.bank import load_bank
from grader.course.config import Course
from grader.course.lessons import answers, solution
from grader.course.notebooks import Files, unpacked
from grader.errors import BadInput
from grader.files import read_text

MARKER = re.compile(r"(?m)^\s*### (BEGIN|END) (SOLUTION|HIDDEN TESTS)\s*$")
PACKED = re.compile(r'"(eN[A-Za-z0-9+/=]{60,})"')
PRIVATE_PATH = re.compile(r"(^|/)(solutions|tests/hidden|tests/bank)/")
# In characters, without spaces. Anything shorter could be there by chance.
MIN_ANSWER, MIN_BODY = 25, 120


def refuse_leaks(course: Course, files: Files) -> None:
    """`course` is the whole course: answers to an assignment not yet released are secret too."""
    finder, code, seed = AnswerSearch(course), dict(_secret_code(course)), _seed_pattern(course)
    searched: set[str] = set()
    for name, text in _texts(files):
        found = ["a private folder's file"] if PRIVATE_PATH.search(name) else []
        if text not in searched:
            searched.add(text)
            squeezed = _squeezed(text)
            found += [what for secret, what in code.items() if secret in squeezed]
            found += ["a solution or hidden-test marker"] * bool(MARKER.search(text))
            found += ["the seed of the hidden inputs"] * bool(seed.search(text))
            if "/grader/" not in name:  # the engine may share a common expression with an answer
                found += [f"`{it}`, from the answer to {id_}" for id_, _, it in finder.find(text)]
        if found:
            raise BadInput(f"nothing was released, because of a leak: {name} holds {found[0]}")


def _texts(files: Files, within: str = "") -> Iterator[tuple[str, str]]:
    """Each file's text, and that of each file inside a zip or packed into a notebook."""
    for name, content in sorted(files.items()):
        text, archives = content.decode(errors="replace"), []
        if zipfile.is_zipfile(io.BytesIO(content)):
            text, archives = "", [zipfile.ZipFile(io.BytesIO(content))]
        elif name.endswith(".ipynb"):
            with suppress(ValueError, LookupError):
                text = "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
            archives = [unpacked(each) for each in set(PACKED.findall(text))]
        yield within + name, PACKED.sub("", text)
        for archive in archives:
            inside = {entry: archive.read(entry) for entry in archive.namelist()}
            yield from _texts(inside, f"{within}{name}/")


def _secret_code(course: Course) -> Iterator[tuple[str, str]]:
    for part in course.parts:
        lines = solution(course, part).split("\n")
        for answer in answers(course, part):
            code = _squeezed("".join(lines[answer.first : answer.last - 1]))
            if len(code) >= MIN_ANSWER:
                yield code, f"the answer to {answer.todo}"
    for name in read_files(course.root, ["tests/hidden/**/*.py"]):
        for code in _functions(read_text(course.root / name)):
            yield code, f"code from {name}"
    for known in load_bank(course):
        for code in _functions(known.code):
            yield code, f"the code of {known.name}, a known answer to {known.todo}"


def _functions(source: str) -> Iterator[str]:
    """Each function whole; and, since it could be renamed, its body too if that is long."""
    lines = source.split("\n")
    with suppress(SyntaxError):
        for top in ast.parse(source).body:
            for node in top.body if isinstance(top, ast.ClassDef) else [top]:
                if isinstance(node, ast.FunctionDef):
                    yield _squeezed("".join(lines[node.lineno - 1 : node.end_lineno]))
                    first = node.body[-1 if len(node.body) == 1 else bool(ast.get_docstring(node))]
                    body = _squeezed("".join(lines[first.lineno - 1 : node.end_lineno]))
                    if len(body) >= MIN_BODY:
                        yield body


def _seed_pattern(course: Course) -> re.Pattern[str]:
    """The shorter the number, the more it has to look like the setting in course.toml."""
    digits = str(abs(course.seed or 0))
    before = r"(?<![\d.])" if len(digits) >= 8 else r"seed\D{1,20}" if len(digits) >= 5 else None
    return re.compile((before or r"^seed = -?") + "_?".join(digits) + r"(?!\d)", re.I | re.M)


def _squeezed(code: str) -> str:
    return "".join(code.split()).replace("'", '"')
