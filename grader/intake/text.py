"""From bytes to the cells of a script or a notebook, in whatever encoding they were saved."""

import codecs
import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from grader.errors import Unreadable

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_CODING_LINE = re.compile(rb"(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*(?!idna|puny)([-\w.]+)", re.I)
# Accented letters stand within ASCII words; East Asian characters come as runs of byte pairs.
_EAST_ASIAN = re.compile(rb"(?<![A-Za-z])[\x80-\xff]{2}|(?:[\x81-\x9f].){2}|[\x81-\x9f]\\")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_NOTEBOOK_START = re.compile(r'\s*\{\s*"')
MAX_JSON_VALUES = 3_000_000


class RawCell(NamedTuple):
    label: str
    text: str
    is_code: bool = True


def decode(raw: bytes) -> str:
    encoding = next((name for bom, name in _BOMS.items() if raw.startswith(bom)), None)
    for name, high_bytes in ("utf-16-le", raw[1:400:2]), ("utf-16-be", raw[:400:2]):
        if not encoding and high_bytes.count(0) > len(high_bytes) / 2:
            encoding = name
    if encoding:
        return raw.decode(encoding, "replace")
    if declared := _CODING_LINE.match(raw[:400]):
        with suppress(LookupError, ValueError):
            return raw.decode(declared[1].decode())
    return decode_unmarked(raw, western="cp1252")


def decode_unmarked(raw: bytes, western: str) -> str:
    """UTF-8 if it nearly is; else an East Asian encoding if one fits; else `western`."""
    text = raw.decode("utf-8", "replace")
    foreign = len(text) - len(text.encode("ascii", "ignore"))
    if text.count("\ufffd") * 4 <= foreign:
        return text
    if _EAST_ASIAN.search(raw):
        for encoding in "gb2312", "cp932", "gb18030":
            with suppress(UnicodeDecodeError):
                return raw.decode(encoding)
    return raw.decode(western, "replace")


def tidy(text: str) -> str:
    """With Unix line ends, and without the half characters that cannot be written out again."""
    return text.replace("\r\n", "\n").replace("\r", "\n").encode("utf-8", "replace").decode()


def script_text(text: str) -> str:
    text = tidy(text).rstrip("\0\x1a")
    start = text[:4000]
    if start.startswith(("%PDF", "{\\rtf")) or len(_CONTROL.findall(start)) > 2 + len(start) / 50:
        raise Unreadable("it is not plain text")
    return text


def looks_like_notebook(text: str) -> bool:
    return bool(_NOTEBOOK_START.match(text)) and ('"cell_type"' in text or '"nbformat"' in text)


def notebook_cells(path: str, text: str) -> list[RawCell]:
    """The cells of an nbformat 3 or 4 notebook, counted from 1. Outputs and metadata are left."""
    if sum(map(text.count, ",[{")) > MAX_JSON_VALUES:
        raise Unreadable("the notebook is too large; clear its outputs")
    try:
        notebook = json.loads(text.rstrip("\0\x1a"), strict=False)
        cells = [
            cell for sheet in notebook.get("worksheets") or [notebook] for cell in sheet["cells"]
        ]
        return [
            RawCell(f"{path}, cell {number}", _source(cell), cell.get("cell_type") == "code")
            for number, cell in enumerate(cells, 1)
        ]
    except json.JSONDecodeError as error:
        raise Unreadable(f"the notebook is not valid JSON (line {error.lineno})") from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise Unreadable("it is not laid out as a notebook") from None


def _source(cell: dict[str, Any]) -> str:
    return tidy("".join(cell.get("source") or cell.get("input") or ""))
