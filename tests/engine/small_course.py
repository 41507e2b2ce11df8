"""Write a course of a few files, for a test that needs checks of its own."""

import textwrap

from grader.course.config import load_course

CHECKS_TOP = "import pytest, torch\nfrom torch import nn\nfrom grader.checks import check, expect\n"


def write_course(root, todos, files, settings=""):
    """`todos` holds a dict for each entry of course.toml. All parts make one assignment."""
    parts = list(dict.fromkeys(todo["part"] for todo in todos))
    text = f'title = "Small"\nseed = 1\n{settings}\n[assignments.small]\ntitle = "Small"\n'
    text += f"parts = {parts}\n"
    for todo in todos:
        entry = {"points": 4, "hints": ["Think."]} | todo
        text += "[[todo]]\n" + "".join(f"{key} = {value!r}\n" for key, value in entry.items())
    packages = {"tests/public/__init__.py": "", "tests/hidden/__init__.py": ""}
    for name, content in (packages | files | {"course.toml": text}).items():
        content = textwrap.dedent(content)
        if "/test_" in name:
            content = CHECKS_TOP + content
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content, encoding="utf-8")
    return load_course(root)


def marked(header, *lines):
    """A definition whose body is a marked answer."""
    indent = " " * (len(header.splitlines()[-1]) - len(header.splitlines()[-1].lstrip()) + 4)
    body = ["### BEGIN SOLUTION", *lines, "### END SOLUTION"]
    return header + "\n" + "".join(f"{indent}{line}\n" for line in body)
