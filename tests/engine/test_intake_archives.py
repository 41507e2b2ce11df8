"""Archives: a class's, unpacked to disk, and a student's own, read in memory."""

import errno
import io
import os
import shutil
import stat
import tarfile
import zipfile
from contextlib import suppress
from random import Random

import pytest
from intake_kit import COURSE, homes

from grader.errors import Unreadable
from grader.intake import archives, digest, read_program, snapshot
from grader.intake.archives import is_clutter, unpack

RELU = b"def relu(z):\n    return 1\n"

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")


def zipped(*entries, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(*entries, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, content in entries:
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def with_index_field(archive, offset, value):
    at = archive.index(b"PK\1\2") + offset
    return archive[:at] + value + archive[at + len(value) :]


def nested(depth):
    return zipped(("in.zip", nested(depth - 1)) if depth > 1 else ("a.py", RELU))


@pytest.fixture
def read(tmp_path):
    def read(content, name="hw.zip"):
        (tmp_path / name).write_bytes(content)
        return read_program({name: tmp_path / name}, COURSE)

    return read


@pytest.fixture
def unpacked(tmp_path):
    def unpacked(content):
        (tmp_path / "class.zip").write_bytes(content)
        skipped = unpack(tmp_path / "class.zip", tmp_path / "out")
        files = [path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".zip"]
        return {p.relative_to(tmp_path / "out").as_posix(): p.read_bytes() for p in files}, skipped

    return unpacked


def test_a_bad_entry_is_listed_and_stops_no_other(unpacked, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_CLASS_ENTRY_BYTES", 100)
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    bad = ["../up.py", (tmp_path / "absolute.py").as_posix(), "C:/drive.py", "a/" * 40 + "deep.py"]
    entries = [(name, "x") for name in bad] + [(link, ".."), ("big", "x" * 101)]
    entries += [("twice", "1"), ("twice", "2"), ("twice/under", "3"), ("ada\\hw.py", "4")]
    files, skipped = unpacked(zipped(*entries))
    assert files == {"twice": b"2", "ada/hw.py": b"4"}
    assert [name for name, _ in skipped] == [*bad, "link", "big", "twice", "twice/under"]


def test_a_damaged_entry_leaves_no_half_file(unpacked):
    archive = zipped(("a", "first"), ("b", "second"), method=zipfile.ZIP_STORED)
    assert unpacked(archive.replace(b"first", b"worst")) == (
        {"b": b"second"},
        [("a", "it is damaged")],
    )


@pytest.mark.parametrize(
    ("encoding", "students"),
    [
        ("utf-8", ["李明"]),
        ("utf-8", ["Hélène"]),
        ("cp850", ["Hélène", "José", "Ada"]),
        ("cp866", ["Иванов Пётр", "Сидорова Анна"]),
        ("gbk", ["李明", "王芳", "张伟", "刘洋", "陈静"]),
        ("cp932", ["山田太郎", "佐藤花子", "表さくら"]),
    ],
)
def test_names_that_are_not_marked_as_utf8_are_decoded_together(unpacked, encoding, students):
    names = [f"{student}/hw.py" for student in students]
    # zipfile marks any name that is not ASCII, so the real bytes are put in afterwards.
    raw = {chr(ord("Q") + n) * len(name.encode(encoding)): name for n, name in enumerate(names)}
    archive = zipped(*((stand_in, "x") for stand_in in raw))
    for stand_in, name in raw.items():
        archive = archive.replace(stand_in.encode(), name.encode(encoding))
    assert unpacked(archive) == (dict.fromkeys(names, b"x"), [])


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EIO])
def test_a_failing_machine_is_never_the_students_fault(read, unpacked, monkeypatch, number):
    def fail(*args):
        raise OSError(number, os.strerror(number))

    archive = zipped(("a.py", RELU))
    monkeypatch.setattr(shutil, "copyfileobj", fail)
    with pytest.raises(OSError, match=os.strerror(number)):
        unpacked(archive)
    for reader in zipfile.ZipExtFile, archives._LimitedReader:
        monkeypatch.setattr(reader, "read", fail)
        with pytest.raises(OSError, match=os.strerror(number)):
            read(archive)


def test_a_class_archive_that_is_damaged_or_too_large(unpacked, monkeypatch):
    with pytest.raises(Unreadable, match="damaged"):
        unpacked(zipped(("a", "x"))[:-30])
    monkeypatch.setattr(archives, "MAX_CLASS_BYTES", 100)
    with pytest.raises(Unreadable, match="unpacks to more"):
        unpacked(zipped(("a", "x" * 60), ("b", "x" * 60)))


def test_clutter():
    clutter = ["__MACOSX/a.py", "hw/._a.py", "a/.DS_Store", "a.py~", "Thumbs.db", "a\\venv\\b.py"]
    work = ["hw/a.py", "./a.py", "solutions/a.py", "O'Neil, Jr./a.ipynb"]
    assert [path for path in clutter + work if is_clutter(path)] == clutter


@pytest.mark.parametrize(
    ("name", "content", "home"),
    [
        ("hw.ZIP", zipped(("hw\\a.py", RELU)), "hw.ZIP/hw/a.py"),
        ("hw", zipped(("a.py", RELU)), "hw/a.py"),
        ("hw.zip", nested(3), "hw.zip/in.zip/in.zip/a.py"),
        ("hw.tar.gz", tarred(("./a.py", RELU)), "hw.tar.gz/a.py"),
        ("hw.tar", tarred(("a.py", RELU), mode="w"), "hw.tar/a.py"),
    ],
    ids=["backslash", "no suffix", "nested", "tar.gz", "tar"],
)
def test_a_students_archive(read, name, content, home):
    program = read(content, name)
    assert (homes(program), program.warnings) == ({"relu": home}, ())


def test_a_repeated_name_is_a_choice(read):
    program = read(zipped(("a.py", RELU + b"# long"), ("a.py", RELU.replace(b"1", b"2"))))
    assert "return 2" in program.modules[homes(program)["relu"]].cells[0].source
    assert len(program.warnings) == 1


@pytest.mark.parametrize(
    ("reason", "content"),
    [
        ("nested", nested(5)),
        ("encrypted", with_index_field(nested(1), 8, b"\1")),
        ("larger than", with_index_field(nested(1), 24, b"\0\0\0\x70")),
        ("damaged", with_index_field(nested(1), 24, b"\5\0\0\0")),
        ("unusual", zipped(("a.py", RELU), method=zipfile.ZIP_BZIP2)),
        ("empty", zipped()),
        ("too long", tarred(("a" * 20_000, RELU))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_archive_gives_its_reason(read, reason, content):
    with pytest.raises(Unreadable, match=reason):
        read(content)


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 3), ("MAX_TOTAL_BYTES", 100)])
def test_limits_count_the_work_and_not_the_clutter(read, monkeypatch, limit, value):
    monkeypatch.setattr(snapshot, limit, value)
    bulk = [(f"{folder}/{n}.py", RELU) for folder in (".venv", "grader") for n in range(9)]
    assert read(zipped(("a.py", RELU), ("course.toml", ""), *bulk)).warnings == ()
    assert "the submission" in read(zipped(("a.py", RELU), *bulk)).warnings[0]


@pytest.mark.parametrize(
    "archive", [nested(2), tarred(("é.py", RELU), mode="w")], ids=["zip", "tar"]
)
def test_damage_anywhere_is_never_a_crash(read, tmp_path, archive):
    random, graded = Random(0), 0
    for _ in range(150):
        damaged = bytearray(archive)
        damaged[random.randrange(min(len(archive), 2000))] = random.randrange(256)
        with suppress(Unreadable):
            graded += bool(homes(read(bytes(damaged))))
        digest({"": tmp_path})
    assert 0 < graded < 150
