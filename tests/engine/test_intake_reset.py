"""`grader reset` changes the lines of one answer, and no other byte."""

import codecs

import pytest
from intake_kit import write_course, write_files

from grader.course.lessons import definitions, solution, stub
from grader.errors import BadInput
from grader.student.reset import reset_todos

PART = "part8_model"


@pytest.fixture
def course(tmp_path):
    return write_course(tmp_path)


def reset(course, content, *todos, part=PART):
    write_files(course.root, {f"exercises/{part}.py": content})
    before = course.part(part).exercise_path.read_bytes()
    ((path, backup),) = reset_todos(course, [course.todo(todo) for todo in todos])
    assert backup.read_bytes() == before
    return path.read_bytes()


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding", "comment"),
    [
        (b"", "utf-8", "é"),
        (codecs.BOM_UTF8, "utf-8", "é"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "é"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "é"),
        (b"", "cp1252", "la dérivée de l’entrée"),
        (b"", "cp1251", "это производная"),
        (b"", "gbk", "这个函数的前向传播"),
        (b"", "cp932", "これは表"),
    ],
)
def test_the_encoding_and_line_ends_stay(course, mark, encoding, comment, line_end):
    def saved(text):
        return mark + f"# {comment}\n{text}# {comment}".replace("\n", line_end).encode(encoding)

    original = stub(course, "part4_activations")
    answered = original.replace('raise NotImplementedError("TODO 4.2")', f"return 1  # {comment}")
    assert reset(course, saved(answered), "4.2", part="part4_activations") == saved(original)


def test_mixed_line_ends_stay_and_an_ascii_file_becomes_utf8(course):
    before = "x = 1\r\ny = 2\ndef normalize(z):\n    return 1\nz = 3\r"
    after = reset(course, before, "8.1").decode()
    assert after.startswith("x = 1\r\ny = 2\ndef normalize(z):\r\n") and "µ" in after
    assert after.endswith('("TODO 8.1")\r\nz = 3\r')


@pytest.mark.parametrize("damage", ["", " + ("])
def test_a_class_a_method_and_a_written_answer_with_one_backup(course, damage):
    answered = solution(course, PART).replace("self.factor\n", f"self.factor{damage}\n")
    answered = answered.replace("return 1", f"return 1{damage}")
    answered = "".join(line for line in answered.splitlines(True) if "###" not in line)
    after = reset(course, answered, "8.1", "8.2", "8.3", "8.4", "8.5")
    assert after.decode() == stub(course, PART)
    assert len(list((course.root / "exercises" / ".backups").iterdir())) == 1


@pytest.mark.parametrize("margin", ["  ", "\t"])
def test_a_deleted_method_comes_back_beside_the_other_answers(course, margin):
    before = f"class Pair:\n{margin}def first(self):\n{margin * 2}return 1"
    after = reset(course, before, "8.4").decode()
    assert after.startswith(before) and [*definitions(after)] == [
        "Pair",
        "Pair.first",
        "Pair.second",
    ]


def test_another_answer_is_never_overwritten(course):
    before = "class Pair\n    def first(self):\n        return 1\n"
    with pytest.raises(BadInput, match="first mend its syntax error in line 1"):
        reset(course, before, "8.4")
    assert course.part(PART).exercise_path.read_text() == before
    assert "TODO 8.3" in reset(course, before, "8.3", "8.4").decode()


def test_a_deleted_function_comes_back_and_no_backup_is_reused(course):
    for text in "# first\n", "# second":
        after = reset(course, text, "8.1").decode()
        assert after.startswith(text) and [*definitions(after)] == ["normalize"]
    backups = (course.root / "exercises" / ".backups").iterdir()
    assert sorted(backup.read_text() for backup in backups) == ["# first\n", "# second"]


def test_an_untouched_file_gets_no_backup(course):
    for _ in range(2):
        ((path, backup),) = reset_todos(course, course.pick("8"))
        assert (path.read_text(encoding="utf-8"), backup) == (stub(course, PART), None)
