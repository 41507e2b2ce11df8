"""Syntax errors that are no slip of typing: merge conflicts, and syntax from a newer Python."""

import re
import sys
from collections.abc import Callable
from typing import NamedTuple

CONFLICT_MARKER = re.compile(r"(?m)^[ \t]*+(<{7}|\|{7}|={7}|>{7})(?= \S|$)")
MERGE_CONFLICT = "a merge conflict from git, which has not been resolved"


class NewSyntax(NamedTuple):
    version: tuple[int, int]
    name: str
    pattern: str
    older_form: str  # what an older Python would parse in its place


# From 3.12, the braces of an f-string may hold its own quotes, backslashes and line breaks.
_TEXT = r"\{\{|\\.|(?!\1)[^{]"
_OLD_FIELD = r"""\{[^{}"'\\\n]*+\}"""
_ANY_FIELD = r"\{(?:[^{}]++|\{[^{}]*+\}){0,50}+\}"
_NEW_F_STRING = (
    r"""(?i)\b(?:fr?|rf)("{3}|'{3}|"|')"""
    # Atomic groups, since Python before 3.11.5 mishandles a lookahead in a possessive one.
    rf"(?>(?:{_TEXT}|{_OLD_FIELD}){{0,500}}){_ANY_FIELD}(?>(?:{_TEXT}|{_ANY_FIELD}){{0,500}})\1"
)
_PARAMETERS = r"\[(?:[^\[\]]++|\[[^\[\]]*+\]){1,50}+\]"
_TYPE_DEFAULT = r"(\b(?:def|class|type) \w++\[\w++) = "
# The newest first.
NEW_SYNTAX = (
    NewSyntax((3, 15), "a lazy import", r"\blazy (import|from)\b", r"\1"),
    NewSyntax((3, 15), "unpacking in a comprehension", r"([\[({])\*++(?=.{1,200} for )", r"\1"),
    NewSyntax((3, 14), "a template string", r"""\b(?:tr?|rt)(?=["'])""", "f"),
    NewSyntax((3, 14), "`except A, B`", r"\bexcept ([\w.]++,[\w., ]{1,200}+):", r"except (\1):"),
    NewSyntax((3, 13), "a default for a type parameter", _TYPE_DEFAULT, r"\1:"),
    NewSyntax((3, 12), "a `type` statement", rf"\btype (\w++)(?:{_PARAMETERS})? *+=", r"\1 ="),
    NewSyntax((3, 12), "type parameters", rf"\b((?:def|class) \w++){_PARAMETERS}", r"\1"),
    NewSyntax((3, 12), "a new form of f-string", _NEW_F_STRING, '""'),
)


def unusual_cause(statement: str, parses: Callable[[str], bool]) -> str | None:
    """Why a statement does not parse, if the cause is one that staff should hear of."""
    if CONFLICT_MARKER.search(statement):
        return f"this is part of {MERGE_CONFLICT}"
    # Newer syntax is the cause only if the statement parses once all of it is taken out.
    used = []
    for syntax in NEW_SYNTAX:
        if sys.version_info < syntax.version:
            statement, count = re.subn(syntax.pattern, syntax.older_form, statement)
            if count:
                used.append(syntax)
    if not used or not parses(statement):
        return None
    needed, running = used[0].version, sys.version_info
    return (
        f"it uses {used[0].name}, which needs Python {needed[0]}.{needed[1]}, "
        f"and the grader runs {running[0]}.{running[1]}"
    )
