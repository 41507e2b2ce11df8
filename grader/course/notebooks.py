"""What a release, a running notebook and an nbgrader gradebook must agree on."""

import base64
import io
import zipfile
import zlib

from grader.course.part import HIDDEN_CHECKS
from grader.files import Files, zipped

NBGRADER_CONFIG = "nbgrader_config.py"
SEED_FILE = f"{HIDDEN_CHECKS}/seed"


def cell_id(kind: str, todo: str) -> str:
    return f"{kind}-{todo.replace('.', '_')}"


def packed(files: Files) -> str:
    """Files as one line of text. They are compressed together, which is smaller than one by one."""
    return base64.b64encode(zlib.compress(zipped(files, zipfile.ZIP_STORED), 9)).decode()


def unpacked(text: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(zlib.decompress(base64.b64decode(text))))
