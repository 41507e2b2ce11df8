"""What a release, a running notebook and an nbgrader gradebook must agree on."""

import base64
import io
import os
import sysconfig
import zipfile
import zlib
from pathlib import Path
from typing import Any

from grader.errors import BadInput

Files = dict[str, bytes]  # contents, by relative path

NBGRADER_CONFIG = "nbgrader_config.py"
SEED_FILE = "tests/hidden/seed"


def cell_id(kind: str, todo: str) -> str:
    return f"{kind}-{todo.replace('.', '_')}"


def zipped(files: Files, compression: int = zipfile.ZIP_DEFLATED) -> bytes:
    """The same files always give the same bytes. Scripts are executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or the mode would be ignored
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, compression)
    return buffer.getvalue()


def packed(files: Files) -> str:
    """Files as one line of text. They are compressed together, which is smaller than one by one."""
    return base64.b64encode(zlib.compress(zipped(files, zipfile.ZIP_STORED), 9)).decode()


def unpacked(text: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(zlib.decompress(base64.b64decode(text))))


def nbgrader_layout(folder: Path) -> Any:
    """nbgrader's own description of the course in `folder`: its paths, gradebook and settings."""
    from nbgrader.coursedir import CourseDirectory
    from traitlets.config.loader import PyFileConfigLoader

    # nbgrader runs `alembic` by name, and our environment may not have been activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    try:
        config = PyFileConfigLoader(NBGRADER_CONFIG, str(folder)).load_config()
    except Exception as error:
        raise BadInput(f"{NBGRADER_CONFIG} cannot be loaded: {error}") from None
    config.CourseDirectory.root = str(folder.resolve())
    return CourseDirectory(config=config)
