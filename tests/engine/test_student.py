"""The student's commands, run as a student runs them."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from kit import (
    BARE_RESHAPE,
    COURSE,
    RIGHT,
    ROOT,
    command,
    copy_course,
    edit,
    grader,
    said,
    solution,
)

from grader.course.config import load_course
from grader.course.lessons import stub
from grader.student.reset import reset_todo

# The course notes' answers, which must earn full marks when pasted over the stubs' raise lines.
NOTES = {
    "1.1": "x_native = x.permute(0, 2, 3, 1)"
    ".reshape(x.shape[0], x.shape[2] * x.shape[3], x.shape[1])",
    "1.2": "x_einops = einops.rearrange(x, 'b c h w -> b (h w) c')",
    "2.1": "emb_layer = nn.Embedding(vocab_size, hidden_dim); "
    "emb_layer.weight.data.normal_(0, 0.1); out_official = emb_layer(input_ids)",
    "2.2": "out_manual = emb_layer.weight[input_ids]",
    "3.1": "z = F.linear(x, weight, bias); y = F.relu(z); mask = (z > 0).float(); "
    "ctx.save_for_backward(x, weight, mask); return y",
    "3.2": "grad_z = grad_output * mask",
    "3.3": "grad_x = grad_z @ weight; grad_weight = grad_z.T @ x; grad_bias = grad_z.sum(dim=0)",
}


@pytest.fixture
def course(tmp_path):
    return copy_course(tmp_path)


def answer(course, todo, code):
    path = course / "exercises" / f"{COURSE.todo(todo).part}.py"
    edit(path, f'raise NotImplementedError("TODO {todo}")', code)
    return path


def test_blank_stubs_are_not_started_and_the_first_step_is_given(course):
    run = grader("check", "--json", "result.json", cwd=course)
    assert run.returncode == 1
    assert run.stdout.count(": not started") == len(COURSE.todos)
    assert "Next: write TODO 1.1 at exercises/part1_layout.py:" in run.stdout.splitlines()[-2]
    assert json.loads((course / "result.json").read_bytes())["submissions"][0]["score"] == 0


def test_the_notes_answers_earn_full_marks(course):
    for todo, code in NOTES.items():
        answer(course, todo, code)
    run = grader("grade", "exercises", "--assignment", "warmup", cwd=course)
    assert "(100%)" in run.stdout, said(run)


def test_a_failure_reads_well_on_a_plain_console(course):
    answer(course, "1.1", f"print('形', x.shape); {BARE_RESHAPE}")
    answer(course, "1.2", "x_einops = x.reshaep(2)")
    run = grader("check", "--assignment", "warmup", cwd=course, PYTHONIOENCODING="ascii")
    assert (run.returncode, run.stderr) == (1, "")
    assert run.stdout.isascii() and "\x1b" not in run.stdout and "Traceback" not in run.stdout
    assert max(map(len, run.stdout.splitlines())) <= 80
    for words in (
        "x 1.1 flatten_native exercises/part1_layout.py:",
        "of [B, H*W, C]: it should be",
        "The call: flatten_native(float32 (2, 3, 4, 5))",
        "Looks like: a reshape alone",
        "Your code printed: \\u5f62 torch.Size",
        "raised AttributeError",
        "x_einops = x.reshaep(2)",
        "Next: work on TODO 1.1",
    ):
        assert words in said(run)
    assert said(run).count("Looks like") == 1  # a typing error is no named mistake


def test_plain_pytest_runs_the_checks_on_any_tree(course):
    answer(course, "1.1", BARE_RESHAPE)
    answer(course, "1.2", NOTES["1.2"])
    files = [f"tests/{kind}/test_part1_layout.py" for kind in ("public", "hidden")]
    pytest_command = [sys.executable, "-m", "pytest", "-q", *files, "--tree", course / "exercises"]
    run = subprocess.run(pytest_command, cwd=ROOT, capture_output=True, encoding="utf-8")
    failures = [line for line in run.stdout.splitlines() if line.startswith("FAILED")]
    assert failures and all("flatten_native" in line for line in failures)
    assert " passed" in run.stdout and "values are wrong" in run.stdout
    assert "grader/" not in run.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", "nowhere"], "nowhere: no such file or folder"),
        (["check", "--todo", "9.9"], "there is no TODO 9.9; choose from 1.1,"),
        (["check", "empty"], "empty"),
        (["check", "--course", "empty"], "course.toml: No such file"),
        (["check", "--assignment", "nope"], "there is no assignment nope"),
        (["check", "--bogus"], "No such option"),
        (["grade", "empty"], "empty"),
        (["grade", "nowhere"], "nowhere"),
        (["hint", "0"], "there is no TODO 0"),
        (["reset", "3.all"], "no code of its own"),
        (["watch", "nowhere"], "no such file"),
        (["nonsense"], "No such command"),
    ],
)
def test_bad_input_gets_one_line_without_importing_torch(course, arguments, words):
    (course / "empty").mkdir()
    run = grader(*arguments, cwd=course, PYTHONPROFILEIMPORTTIME="1")
    [line] = [line for line in run.stderr.splitlines() if not line.startswith("import time:")]
    assert run.returncode == 2 and words in line
    assert " torch\n" not in run.stderr


def test_hints_go_step_by_step_without_importing_torch(course):
    for step in 1, 2, 3, 3:
        run = grader("hint", "3.3", cwd=course, PYTHONPROFILEIMPORTTIME="1")
        assert run.stdout.count("Hint ") == step
        assert " click\n" in run.stderr and " torch\n" not in run.stderr
    assert " torch\n" not in grader("--help", PYTHONPROFILEIMPORTTIME="1").stderr


@pytest.mark.parametrize("todo", ["3.1", "3.2", "3.3"])
@pytest.mark.parametrize("damage", ["", "\n    oops = (", "\r\n"])
def test_reset_restores_one_stub_and_keeps_a_backup(course, todo, damage):
    for each in "3.1", "3.2", "3.3":
        path = answer(course, each, NOTES[each])
    if damage == "\r\n":
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    else:
        edit(
            path,
            NOTES[todo],
            NOTES[todo] + damage.replace("\n", "\n    " * (todo == "3.1") or "\n"),
        )
    before = path.read_bytes()
    _, backup = reset_todo(load_course(course), COURSE.todo(todo))
    assert backup.read_bytes() == before
    expected = stub(COURSE, "part3_linear_relu")
    for other in {"3.1", "3.2", "3.3"} - {todo}:
        expected = expected.replace(f'raise NotImplementedError("TODO {other}")', NOTES[other])
    assert path.read_text(encoding="utf-8") == expected


def test_reset_brings_back_a_deleted_function_and_never_reuses_a_backup(course):
    path = course / "exercises" / "part1_layout.py"
    for text in "# first\n", "# second\n":
        path.write_text(text)
        assert grader("reset", "1.2", cwd=course).returncode == 0
        assert path.read_text().startswith(text) and "TODO 1.2" in path.read_text()
    backups = sorted(each.read_text() for each in (path.parent / ".backups").iterdir())
    assert backups == ["# first\n", "# second\n"]


def test_submit_packs_the_work_and_says_what_is_left(course):
    answer(course, "1.1", "from helper import tokens; x_native = tokens(x)")
    answer(course, "1.2", BARE_RESHAPE)
    (course / "exercises" / "helper.py").write_text(f"def tokens(x):\n    {RIGHT}")
    (course / "exercises" / "notes.pdf").write_text("%PDF")
    run = grader("submit", "--assignment", "warmup", cwd=course)
    assert run.returncode == 0
    assert "Still blank: 2.1, 2.2, 3.1, 3.2, 3.3, 3.all Still failing: 1.2 " in said(run)
    names = zipfile.ZipFile(course / "build" / "submission.zip").namelist()
    assert "exercises/helper.py" in names and all(name.endswith(".py") for name in names)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_watch_follows_saves_in_a_real_terminal(course):
    import pexpect

    edit(course / "course.toml", "call_seconds = 5", "call_seconds = 1")
    path = course / "exercises" / "part1_layout.py"
    program, *arguments = command("watch", "--assignment", "warmup")
    terminal = pexpect.spawn(program, arguments, cwd=course, encoding="utf-8", timeout=120)

    def save(code, *expected):
        draft = path.with_suffix(".swp")
        draft.write_text(f"{solution('part1_layout')}\ndef flatten_native(x):\n    {code}\n")
        os.replace(draft, path)
        for words in (*expected, "Save to check again"):
            terminal.expect_exact(words)

    try:
        terminal.expect_exact("Next: write TODO 1.1")
        save(BARE_RESHAPE, "a reshape alone", "1 of 8 pass", "Next: work on TODO 1.1")
        save("return (", "syntax error")
        save("while True: pass", "endless loop")
        save(RIGHT, "2 of 8 pass", "Next: write TODO 2.1")
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
        assert "Traceback" not in terminal.before
    finally:
        terminal.close(force=True)
    assert terminal.exitstatus == 0
