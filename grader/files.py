"""Reading files that people edit, and writing files that are never seen half-written."""

import codecs
import os
import tomllib
from pathlib import Path
from typing import Any

from grader.errors import BadInput


def write_atomically(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # One fixed name, so that the next run replaces whatever a killed run left.
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """Read a file of the course as any editor may have saved it: with a BOM, or CRLF line ends."""
    try:
        raw = path.read_bytes()
        is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = raw.decode("utf-16" if is_utf16 else "utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} is not valid TOML: {error}") from None


def shown(path: Path) -> str:
    """A path as short as it can be from the working folder."""
    here, there = Path.cwd().resolve(), path.resolve()
    return (there.relative_to(here) if there.is_relative_to(here) else path).as_posix()
