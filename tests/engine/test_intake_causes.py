"""When work cannot be read or scores 0, the student is told why, and staff get a flag."""

import base64
import io
import json
import sys
import zipfile

import pytest
from intake_kit import (
    BLANK,
    COURSE,
    FOUR,
    OTHER_RELU,
    RELU,
    TANH,
    answer,
    broken,
    homes,
    layer,
    notebook,
    read_in,
    result,
    run,
    write_files,
)

from grader.errors import Unreadable
from grader.intake import digest, read_snapshot, take_snapshot


@pytest.fixture
def read(tmp_path):
    return lambda files: read_in(tmp_path, files)


@pytest.mark.parametrize(
    ("version", "code"),
    [
        (12, 'def relu(z):\n    return f"{ {"n": z}["n"] } values"'),
        (12, "def relu(z):\n    return f'{{{z}: {z['n']!r:>{z}}'"),
        (12, "def relu(z):\n    return f\"{'\\n'.join(z)}\""),
        (12, 'def relu(z):\n    return f"{\n        z\n    }"'),
        (12, "def relu[T: (int, list[int])](z: T) -> T:\n    return z"),
        (12, "def relu(z):\n    type Row[T] = list[T]\n    return z"),
        (13, "def relu[T = int](z):\n    return z"),
        (14, "def relu(z):\n    return t'{z}'"),
        (14, "def relu(z):\n    try:\n        z()\n    except KeyError, OSError:\n        z()"),
        (15, "def relu(z):\n    return [*row for row in z]"),
    ],
)
def test_an_answer_lost_to_a_newer_python_says_so(read, version, code):
    program = read({"a.py": f"{code}\n{TANH}"})
    assert result(program, "tanh") == 3
    if sys.version_info >= (3, version):
        assert (program.broken, program.flags) == ({}, ())
    else:
        assert f"needs Python 3.{version}" in broken(program)["relu"].message
        assert program.flags == program.warnings and len(program.flags) == 1


@pytest.mark.parametrize("line", ['print(f"{z}", f"{z}"', 'f"{z +}"', 'f"{z"', "f\"{z['n']}\" +"])
def test_a_typo_is_not_blamed_on_the_version(read, line):
    program = read({"a.py": f"def relu(z):\n    {line}\n"})
    assert "Python" not in broken(program)["relu"].message and program.flags == ()


def conflict(ours, theirs):
    return f"<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> main\n"


def test_a_merge_conflict_costs_only_the_answer_that_it_is_in(read):
    inside = 'def relu(z):\n    """Text."""\n' + conflict("    y = 1", "    y = 2")
    method = layer("y = 0\n" + conflict("        y = 1", "        y = 2") + "        return y")
    program = read({"a.py": f"{inside}    return y\n{method}{TANH}"})
    assert [*broken(program)] == ["LinearReLUFunction.forward", "relu"]
    assert all("merge conflict" in problem.message for problem in program.broken.values())
    assert result(program, "tanh") == 3 and "merge conflict" in program.flags[0]


def word_file():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo("[Content_Types].xml"), "<Types/>")
    return content.getvalue()


@pytest.mark.parametrize("name", ["hw.py", "hw.ipynb", "hw.zip"])
@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("PDF", "%PDF-1.4\n"),
        ("HTML", f"\n<!DOCTYPE html>\n<pre>\n{RELU}</pre>"),
        ("RTF", "{\\rtf1\\ansi"),
        ("Word", word_file()),
        ("Word", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
        ("picture", b"\x89PNG\r\n"),
        ("Git LFS pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 9\n"),
        ("only zeros", bytes(4096)),
    ],
    ids=lambda value: str(value)[:5],
)
def test_a_file_that_is_not_code_says_what_it_is(read, name, kind, content):
    with pytest.raises(Unreadable, match=f"{name} was not read: .*{kind}"):
        read({name: content})


def test_a_damaged_notebook_says_how(read):
    whole = notebook(RELU, outputs=[], execution_count=None)
    causes = {whole[:length]: "cut off" for length in range(1, len(whole), 7)}
    causes[whole.replace(' "nbformat": 4\n', conflict('"n": 1', '"n": 2'))] = "merge conflict"
    causes[whole.replace('"code",', '"code"')] = r"not valid JSON \(line 5\)"
    causes[whole.replace(": 4", ": 4,")] = "not valid JSON"
    causes[""] = "empty"
    for content, cause in causes.items():
        with pytest.raises(Unreadable, match=cause):
            read({"hw.ipynb": content})


def test_a_notebook_with_a_long_training_log_is_read(read):
    document = json.loads(notebook(RELU, TANH))
    log = ['Epoch [1/9], Step [5/60], "loss]": 0.1\n'] * 900_000
    document["cells"][0]["outputs"] = [{"output_type": "stream", "text": log}]
    program = read({"hw.ipynb": json.dumps(document)})
    assert (result(program), result(program, "tanh"), program.warnings) == (1, 3, ())


@pytest.mark.parametrize("source", ["def my_own_name(z):\n    return z\n", BLANK])
def test_a_submission_with_no_answer_is_flagged(read, source):
    (flag,) = read({"hw.py": source}).flags
    assert flag.startswith("No answer was found")


def test_an_unread_file_is_flagged_if_answers_are_missing(read):
    assert read({"a.py": RELU, "b.py": "%PDF"}).flags == ("b.py was not read: it is a PDF.",)


def test_the_warning_that_explains_a_zero_comes_first(read):
    cells = [OTHER_RELU, RELU, *["stray words"] * 30, "def tanh(z):\n    return ("]
    warnings = read({"a.ipynb": notebook(*cells, ("markdown", answer("sigmoid", 1)))}).warnings
    assert "tanh" in warnings[0] and "sigmoid" in warnings[1] and len(warnings) == 14


@pytest.mark.parametrize(
    ("paths", "is_flagged"),
    [
        (["ada.py", "bo.py", "mei.py"], True),
        (["ada/hw.py", "bo/hw.py"], True),
        (["hw.py", "hw (1).py"], False),
        (["hw.py", "old/hw.py", "hw_backup.py"], False),
        ([f"exercises/{FOUR}", "notebooks/hw.py"], False),
    ],
)
def test_files_that_look_like_several_students_are_flagged(read, paths, is_flagged):
    flags = read({path: answer("relu", number) for number, path in enumerate(paths)}).flags
    assert any("one student's" in flag for flag in flags) == is_flagged


@pytest.mark.parametrize("encoding", ["big5", "gbk", "shift_jis", "utf-8"])
def test_chinese_comments_and_strings_cost_nothing(read, encoding):
    # In Big5 the second byte of 功, and in Shift-JIS that of 表, is a backslash.
    source = "# 前向計算：逐一處理各個元素，其餘的保持不變。\n"
    source += 'def relu(z):\n    message = "成功", "表"\n    return 1\n'
    program = read({"a.py": source.encode(encoding)})
    assert (result(program), program.warnings) == (1, ())


@pytest.mark.parametrize("name", ["é", "ü", "β", "θ", "µ", "да"])
def test_one_accent_in_a_short_utf8_file(read, name):
    source = f"def relu({name}):\n    return '{name}'  # encoding='latin-1'\n"
    assert result(read({"a.py": source})) == name


def test_progress_bars_do_not_change_how_a_notebook_is_decoded(read):
    outputs = [{"text": ["\x1b[32m━━━━━━━━━━━━━━━━━━━━\x1b[0m\n"] * 50}]
    program = read({"a.ipynb": notebook("def relu(β):\n    return 'é'", outputs=outputs)})
    assert (result(program), program.warnings) == ("é", ())


def test_a_syntax_error_in_a_file_of_guessed_encoding_is_flagged(read):
    source = f"# Größe und Länge\n{TANH}def relu(z):\n    return (\n"
    assert read({"a.py": source}).flags == ()
    assert "not UTF-8" in read({"a.py": source.encode("cp1252")}).flags[0]


KIT = base64.b64encode(bytes(range(256)) * 3000).decode()
SET_UP = f'''# @title Set-up: run this cell first. You need not read it.
if "drills" not in globals():

    def _set_up(kit):
        raise RuntimeError

    drills = _set_up(
        # The checks, hints and pictures, compressed. Do not edit the next line.
        "{KIT}"
    )
'''


@pytest.mark.parametrize("name", ["hw.ipynb", "hw.py"])
def test_the_set_up_cell_loses_its_kit_and_nothing_else(read, name):
    cell = f"import math\n{SET_UP}{RELU}DATA = '{KIT[:2000]}'\n"
    program = read({name: notebook(cell) if name == "hw.ipynb" else cell})
    assert program.modules[name].cells[0].source == cell.replace(KIT, "")
    assert (result(program), run(program)["DATA"], program.warnings) == (1, KIT[:2000], ())


def test_code_added_inside_the_set_up_block_runs(read):
    cell = f"{SET_UP}    import math\n    def relu(z):\n        return math.floor(1.5)\n"
    assert result(read({"hw.ipynb": notebook(cell)})) == 1


def test_a_snapshot_is_graded_as_it_was_taken(tmp_path):
    write_files(tmp_path, {"a.py": RELU})
    snapshot, before = take_snapshot({"": tmp_path}), digest({"": tmp_path})
    write_files(tmp_path, {"a.py": OTHER_RELU + TANH})
    program = read_snapshot(snapshot, COURSE)
    assert (result(program), [*homes(program)]) == (1, ["relu"])
    assert snapshot.digest == before != digest({"": tmp_path})
