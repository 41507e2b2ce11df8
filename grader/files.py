"""Reading files that people edit, and writing files that are never seen half-written."""

import os
import tomllib
from pathlib import Path
from typing import Any

import charset_normalizer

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


def decode(raw: bytes) -> str | None:
    """The text in these bytes, in whatever encoding it was saved. None if they are not text."""
    best = charset_normalizer.from_bytes(raw).best()
    return None if best is None else str(best)


def read_text(path: Path) -> str:
    """Read a file as any editor may have saved it. Its lines then end in \\n alone."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if text is None:
        raise BadInput(f"{path} is not a text file")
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
