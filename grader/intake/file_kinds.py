"""What a file holds, when it is not the script, notebook or archive that its name promises."""

import re

from grader.errors import Unreadable

OFFICE_DOCUMENT = "it is a Word or other Office document"
OTHER_ARCHIVE = "only zip, tar and tar.gz archives can be opened"
# By how the file starts.
_NOT_CODE = {
    rb"%PDF": "it is a PDF",
    rb"\{\\rtf": "it is rich text (RTF); save it as plain text",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)": "it is a web page (HTML)",
    rb"\xd0\xcf\x11\xe0": OFFICE_DOCUMENT,
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "it is a picture",
    rb"version https://git-lfs": "it is a Git LFS pointer, without the file that it points to",
    rb"L\0\0\0\x01\x14\x02|book\0\0\0\0mark": "it is a shortcut, without the file that it leads to",
    rb"Rar!|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY": OTHER_ARCHIVE,
    rb"\0{8}": "it holds only zeros, as after a failed save or download",
}


def refuse_other_kinds(start: bytes) -> None:
    """Raise Unreadable, saying what the file is, if it starts as a known kind that is not code."""
    for pattern, description in _NOT_CODE.items():
        if re.match(pattern, start):
            raise Unreadable(description)


def is_archive(start: bytes) -> bool:
    return start.startswith((b"PK\3\4", b"PK\5\6", b"\x1f\x8b")) or start[257:262] == b"ustar"
