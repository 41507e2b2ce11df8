"""The cells of a Jupyter notebook. Its outputs and metadata are never used."""

import json
import re

from grader.errors import Unreadable
from grader.intake.error_causes import CONFLICT_MARKER, MERGE_CONFLICT

MAX_JSON_VALUES = 3_000_000
_NOT_CODE = ("markdown", "raw", "heading", "html")


def _outputs_pattern(depth: int) -> re.Pattern[str]:
    """Matches a cell's list of outputs, if it nests lists no deeper than `depth`."""
    text_or_string = r'[^"\[\]]++|"(?:[^"\\]++|\\.)*+"'
    a_list = rf"\[(?:{text_or_string})*+\]"
    for _ in range(depth):
        a_list = rf"\[(?:{text_or_string}|{a_list})*+\]"
    return re.compile(rf'"outputs"\s*+:\s*+{a_list}')


def looks_like_notebook(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text)) and ('"cell_type"' in text or '"nbformat"' in text)


def notebook_cells(text: str) -> list[tuple[str, bool]]:
    """The text of each cell of an nbformat 3 or 4 notebook, and whether it is code."""
    # Parsed JSON can take many times its size in memory, so a long log is cut out beforehand.
    if _has_too_many_values(text):
        text = _outputs_pattern(depth=5).sub('"outputs": []', text)
        if _has_too_many_values(text):
            raise Unreadable("the notebook is too large; clear its outputs")
    try:
        notebook = json.loads(text, strict=False)
        cells = []
        for sheet in notebook.get("worksheets") or [notebook]:
            for cell in sheet["cells"]:
                source = "".join(cell.get("source") or cell.get("input") or "")
                cells.append((source, cell.get("cell_type") not in _NOT_CODE))
    except json.JSONDecodeError as error:
        raise Unreadable(_why_invalid(text, error)) from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise Unreadable("it is not laid out as a notebook") from None
    return cells


def _has_too_many_values(text: str) -> bool:
    return len(text) > MAX_JSON_VALUES and sum(map(text.count, ",[{")) > MAX_JSON_VALUES


def _why_invalid(text: str, error: json.JSONDecodeError) -> str:
    if not text.strip():
        return "it is empty"
    if CONFLICT_MARKER.search(text):
        return f"it holds {MERGE_CONFLICT}"
    if not text.lstrip().startswith("{"):
        return "it is not a notebook"
    if error.msg.startswith("Unterminated string") or "}" not in text[error.pos :]:
        return "the notebook is cut off, as after a failed save or download"
    return f"the notebook is not valid JSON (line {error.lineno})"
