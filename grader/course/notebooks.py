"""What a release, a running notebook and an nbgrader gradebook must agree on."""

import base64
import io
import zipfile
import zlib

from grader.course.part import HIDDEN_CHECKS

Files = dict[str, bytes]  # contents, by relative path

SEED_FILE = f"{HIDDEN_CHECKS}/seed"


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
