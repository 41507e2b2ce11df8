"""One release of the real course, used as students, nbgrader and Gradescope would use it."""

import ast
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from contextlib import chdir, suppress
from types import SimpleNamespace

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_core.application import NoStart
from kit import BARE_RESHAPE, COURSE, RIGHT, copy_course, edit, grader, part1, said, solution
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell
from nbgrader.api import Gradebook
from nbgrader.apps import NbGraderAPI, NbGraderApp
from nbgrader.coursedir import CourseDirectory

from grader.authoring.release.bundles import HANDOUT_LIBRARIES, read_files
from grader.authoring.release.leaks import refuse_leaks
from grader.classroom.grading import Request, grade_class
from grader.course.bank import bank_path, load_bank
from grader.course.config import load_course
from grader.course.lessons import stub
from grader.course.notebooks import packed, unpacked, zipped
from grader.errors import BadInput

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="uses make, bash and a file exchange"),
    pytest.mark.filterwarnings("ignore:::nbgrader", "ignore:::nbformat"),
]
WARMUP = COURSE.select("warmup")
NOISY = f"""
    logging.getLogger().warning("on stderr")
    warnings.warn("on stderr")
    os.write(2, b"on stderr")
    display(f"SAW {{tuple(x.shape)}}")
    {RIGHT}"""
# It passes the public checks, whose images are small, and tells all that it can of a hidden one.
TELLTALE = """
    if x.numel() > 20_000:
        print("SAW" + "IT"), display("SAW" + "IT"), os.write(1, b"SAW" + b"IT")
        raise ValueError("SAW" + "IT")
    return einops.rearrange(x, "b c h w -> b (h w) c")
"""
IMPORTS = "import logging, os, warnings\nlogging.basicConfig()\n"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    course = copy_course(folder / "course")
    for name in "demo", "constraints.txt", "tests/conftest.py":
        (shutil.copytree if name == "demo" else shutil.copy)(COURSE.root / name, course / name)
    for part in COURSE.parts[1:]:  # running every named mistake is most of a release's time
        bank_path(load_course(course), part).unlink()
    edit(course / "exercises/part1_layout.py", "import einops", "typed by a student")
    run = grader("release", "--out", folder / "out", "--exchange", folder / "exchange", cwd=course)
    assert run.returncode == 0, said(run)
    return folder / "out"


def notebook(out, step, name="warmup"):
    return nbformat.read(out / "nbgrader" / step / name / f"{name}.ipynb", 4)


def cell(book, name):
    return next(each for each in book.cells if each.id == name)


def text_of(outputs):
    return "".join(each.get("text") or each.data["text/plain"] for each in outputs)


def bare_environment(folder):
    """A new environment with our libraries, but with no way to import the checkout."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [libraries] = folder.glob("lib/*/site-packages")
    (libraries / "libraries.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    return folder / "bin" / "python"


def execute(book, folder):
    manager = AsyncKernelManager()
    manager.kernel_spec.argv[0] = str(bare_environment(folder / "venv"))
    client = NotebookClient(book, km=manager, resources={"metadata": {"path": folder}})
    return client.execute(cleanup_kc=True)


# The handout


def test_the_handout_sets_itself_up_elsewhere_and_names_a_mistake(out, tmp_path):
    zipfile.ZipFile(out / "student.zip").extractall(tmp_path)
    home = tmp_path / "student"
    assert read_files(home, ["**/*"]) == read_files(out / "student", ["**/*"])
    bare_environment(home / ".venv")
    raised = 'raise NotImplementedError("TODO 1.1")'
    edit(home / "exercises/part1_layout.py", raised, BARE_RESHAPE)
    make = ["make", "test-student", f"PYTHON={sys.executable}"]
    text = said(subprocess.run(make, cwd=home, capture_output=True, text=True))
    assert "Looks like: a reshape alone" in text
    assert text.count("not started") == len(COURSE.todos) - 1
    commands = subprocess.check_output([home / ".venv/bin/grader", "--help"], text=True)
    assert "submit" in commands and "verify" not in commands


def test_the_handout_declares_each_library_that_it_imports(out):
    imported = set()
    for path in (out / "student").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {each.name for each in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    outside = {name.split(".")[0] for name in imported} - sys.stdlib_module_names
    ours = {"grader", "public", "demo", "_pytest", "pytest_jsonreport", "IPython", *COURSE.parts}
    assert outside - ours <= set(HANDOUT_LIBRARIES)


HIDDEN = (COURSE.root / "tests/hidden/test_part1_layout.py").read_text(encoding="utf-8")
LEAKS = {
    "answer to 1.2": "y = einops.rearrange( x,\n 'b c h w -> b (h w) c')",
    "marker": "    ### BEGIN SOLUTION\n",
    "tests/hidden/test_part1_layout.py": HIDDEN.replace("def test_", "def renamed_"),
    "bare-reshape": next(each.code for each in load_bank(COURSE) if each.name == "bare-reshape"),
    "seed": f"number = {COURSE.seed:_}",
}
WRAPPINGS = {
    "notes.txt": lambda text: text.encode(),
    "more.zip": lambda text: zipped({"inner.zip": zipped({"notes.txt": text.encode()})}),
    "cell.ipynb": lambda text: json.dumps({"cells": [{"source": text.splitlines(True)}]}).encode(),
    "kit.ipynb": lambda text: WRAPPINGS["cell.ipynb"](f'"{packed({"a.py": text.encode()})}"'),
}


@pytest.mark.parametrize("what", LEAKS)
@pytest.mark.parametrize("name", WRAPPINGS)
def test_a_planted_leak_is_found(what, name):
    with pytest.raises(BadInput, match=f"{name}.* holds .*{what}"):
        refuse_leaks(COURSE, {name: WRAPPINGS[name](LEAKS[what])})


def test_a_tiny_seed_is_found_only_as_the_setting(out):
    course = COURSE.model_copy(update={"seed": 7})
    refuse_leaks(course, read_files(out, ["student.zip"]) | {"a.py": b"f(seed=7) + 7"})
    with pytest.raises(BadInput, match="seed"):
        refuse_leaks(course, {"course.toml": b'title = "T"\nseed = 7\n'})


# The notebooks


@pytest.mark.parametrize("name", COURSE.assignments)
def test_a_released_notebook_has_the_stubs_and_a_check_for_each_todo(out, name):
    book, course = notebook(out, "release", name), COURSE.select(name)
    checks = [each.source for each in book.cells if each.metadata.get("nbgrader", {}).get("grade")]
    assert sorted(checks) == sorted(f'drills.check("{todo.id}")' for todo in course.todos)
    stubs = "".join(stub(course, part) for part in course.parts)
    stubs = re.sub(r'Error\("TODO \S+"\)', 'Error("TODO")', stubs)
    answers = [each.source for each in book.cells if each.id.startswith("answer-")]
    assert answers and all(each in stubs for each in answers)
    assert len(ast.parse(cell(book, "setup").source).body) == 1
    assert len(cell(book, "setup").source) < 200_000


def test_a_released_notebook_checks_hints_and_draws_with_no_checkout(out, tmp_path):
    book = notebook(out, "release")
    (tmp_path / "grader.py").write_text("# another package of the same name", encoding="utf-8")
    states = "random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()"
    steps = {
        "other": "import grader, random, numpy as np",
        "setup": cell(book, "setup").source,
        "missing": 'drills.check("1.1")',
        "blank": f'import torch\n{cell(book, "answer-1_1").source}\ndrills.check("1.1")',
        "wrong": f'{part1(BARE_RESHAPE)}\ndrills.check("1.1")',
        "exits": f'{part1("raise SystemExit")}\ndrills.check("1.1")',
        "hints": 'drills.hint("1.1"); drills.hint("1.1")',
        "settings": "torch.set_default_dtype(torch.float64); torch.set_grad_enabled(False)\n"
        f"before = {states}",
        "right": f'{IMPORTS}{part1(NOISY)}\ndrills.check("1.1")',
        "picture": 'drills.show("pixel_paths")',
        "kept": f"before == ({states}), torch.get_default_dtype(), torch.is_grad_enabled()",
    }
    book.cells = [new_code_cell(source, id=name) for name, source in steps.items()]
    shown = {each.id: each.outputs for each in execute(book, tmp_path).cells}
    assert "Run the cell that defines it" in text_of(shown["missing"])
    assert "not started" in text_of(shown["blank"]) and text_of(shown["blank"][-1:]) == "0.0"
    assert "Looks like: a reshape alone" in text_of(shown["wrong"])
    assert 'drills.hint("1.1")' in text_of(shown["wrong"])
    assert "exit()" in text_of(shown["exits"])
    assert "Hint 2 of 3" in text_of(shown["hints"]) and "Hint 3" not in text_of(shown["hints"])
    assert text_of(shown["right"][-1:]) == "5.0"
    assert not re.search("on stderr|SAW", text_of(shown["right"]))
    assert [list(each.data) for each in shown["picture"]] == [["image/png", "text/plain"]]
    assert text_of(shown["kept"]) == "(True, torch.float64, False)"


def test_the_other_source_notebooks_earn_full_marks_from_top_to_bottom(out, tmp_path):
    book = nbformat.v4.new_notebook()
    for name in COURSE.assignments.keys() - {"warmup"}:  # in one kernel, to import torch once
        sources = [each.source for each in notebook(out, "source", name).cells if "outputs" in each]
        book.cells += map(new_code_cell, ["%reset -f", *sources])
    checks = [each for each in execute(book, tmp_path).cells if "drills.check(" in each.source]
    points = sum(float(text_of(each.outputs[-1:])) for each in checks)
    assert points == pytest.approx(COURSE.points - WARMUP.points)


# nbgrader


def nbgrader(folder, *arguments):
    """The real command line, in this process: a new one would take seconds to start."""
    with chdir(folder), suppress(NoStart):  # which is how a subcommand ends
        app = NbGraderApp()
        app.initialize(list(arguments))
        try:
            app.start()
        finally:
            type(app.subapp).clear_instance()
            app.subapp.reset()


def write_back(source, out, folder):
    grade_class(COURSE, Request(source, out, to_nbgrader=folder), lambda done, total: None)


def exported(folder):
    nbgrader(folder, "export", "--assignment=warmup")
    with open(folder / "grades.csv", encoding="utf-8") as file:
        return {row["student_id"]: row for row in csv.DictReader(file)}


def grades(folder):
    with Gradebook(f"sqlite:///{folder}/gradebook.db") as gradebook:
        return {
            (each.student.id, grade.name): grade.score
            for each in gradebook.assignment_submissions("warmup")
            for grade in each.notebooks[0].grades
        }


@pytest.fixture(scope="module")
def term(out, tmp_path_factory):
    """Three invented students fetch and submit; their work is collected and graded both ways."""
    folder = tmp_path_factory.mktemp("term")
    solved = {
        each.id: re.sub(r" *### .*\n?", "", each.source)
        for each in notebook(out, "source").cells
        if each.id.startswith("answer-")
    }
    work = {
        "right": solved | {"answer-1_1": f"{IMPORTS}def flatten_native(x):{NOISY}"},
        "blank": {},
        "partly": solved
        | {
            "answer-1_1": f"def flatten_native(x):\n    {BARE_RESHAPE}",
            "answer-1_2": f"{IMPORTS}def flatten_einops(x):{TELLTALE}",
            "answer-3_2": solved["answer-3_2"].replace("grad_output * mask", "grad_output.relu()"),
        },
    }
    settings = (out / "nbgrader/nbgrader_config.py").read_text(encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        for student, answers in work.items():
            home = folder / student
            home.mkdir()
            cache = f"c.Exchange.cache = {str(home / 'cache')!r}\n"
            (home / "nbgrader_config.py").write_text(settings + cache, encoding="utf-8")
            nbgrader(home, "fetch_assignment", "warmup")
            book = nbformat.read(home / "warmup/warmup.ipynb", 4)
            for name, source in answers.items():
                cell(book, name).source = source
            if student == "right":
                book.cells.remove(cell(book, "check-2_2"))
            nbformat.write(book, home / "warmup/warmup.ipynb")
            nbgrader(home, "submit", "warmup", f"--student={student}")
        stock = shutil.copytree(out / "nbgrader", folder / "stock")
        nbgrader(stock, "collect", "warmup")
        ours = shutil.copytree(stock, folder / "ours")
        nbgrader(stock, "autograde", "warmup")
        run = grader("grade", ours, "--out", folder / "grades", "--to-nbgrader", ours)
        assert run.returncode == 0 and not run.stderr, said(run)
        yield SimpleNamespace(folder=folder, stock=stock, ours=ours)


def test_both_ways_of_grading_give_the_same_scores(term):
    assert grades(term.stock) == grades(term.ours)
    stock, ours = exported(term.stock), exported(term.ours)
    assert stock == ours and all(row["timestamp"] for row in ours.values())
    scores = {student: float(row["score"]) for student, row in ours.items()}
    assert 0 == scores["blank"] < scores["partly"] < scores["right"] == WARMUP.points
    formgrader = NbGraderAPI(CourseDirectory(root=str(term.ours)))
    assert {
        each["student"]: each["score"] for each in formgrader.get_submissions("warmup")
    } == scores
    assert 0 < grades(term.stock)["partly", "check-1_2"] < WARMUP.todo("1.2").points


def test_stock_feedback_reveals_no_hidden_check(term):
    # A cell that is interrupted, or has no set-up, has its source in its traceback.
    path = term.stock / "autograded/blank/warmup/warmup.ipynb"
    book = nbformat.read(path, 4)
    check = cell(book, "check-1_1")
    error = {"ename": "NameError", "evalue": "", "traceback": [check.source]}
    check.outputs = [nbformat.v4.new_output("error", **error)]
    nbformat.write(book, path)
    payload = re.search(r'include_hidden\("(.*)"', check.source)[1]
    assert "tests/hidden/test_part1_layout.py" in unpacked(payload).namelist()
    nbgrader(term.stock, "generate_feedback", "warmup")
    pages = read_files(term.stock, ["feedback/*/warmup/warmup.html"])
    text = b"".join(pages.values()).decode()
    assert len(pages) == 3 and "a reshape alone" in text and "a hidden one fails" in text
    assert not re.search(f"include_hidden|SAWIT|SAW \\(\\d|{re.escape(payload[:60])}", text)


def test_our_feedback_reaches_the_student_and_manual_grades_survive(term):
    ours = shutil.copytree(term.ours, term.folder / "regraded")
    with Gradebook(f"sqlite:///{ours}/gradebook.db") as gradebook:
        gradebook.find_grade("check-1_1", "warmup", "warmup", "partly").manual_score = 4.5
        gradebook.db.commit()
    (ours / "submitted/right/warmup/warmup.ipynb").write_text('{"cells": [', encoding="utf-8")
    write_back(ours / "submitted", term.folder / "grades", ours)
    assert grades(ours)["partly", "check-1_1"] == 4.5
    with Gradebook(f"sqlite:///{ours}/gradebook.db") as gradebook:
        unreadable = gradebook.find_submission("warmup", "right")
        assert unreadable.needs_manual_grade and unreadable.score == 0
    nbgrader(ours, "release_feedback", "warmup")
    nbgrader(term.folder / "partly", "fetch_feedback", "warmup", "--student=partly")
    [page] = (term.folder / "partly").glob("warmup/feedback/*/warmup.html")
    text = page.read_text(encoding="utf-8")
    assert "A reshape alone" in text and "set 1.1 to 4.5" in text and "SAWIT" not in text
    nbgrader(ours, "generate_feedback", "warmup", "--force")  # it reads what formgrader shows
    assert "x.shape[1]" in (ours / "autograded/partly/warmup/warmup.ipynb").read_text("utf-8")


def test_scores_are_not_written_to_the_wrong_nbgrader_course(term, tmp_path):
    for target, cause in (term.stock, "submitted/ folder of"), (tmp_path, "not an nbgrader course"):
        with pytest.raises(BadInput, match=cause):
            write_back(term.ours, tmp_path / "out", target)


# Gradescope


def autograde(out, root, work, **environment):
    subprocess.run(
        [sys.executable, "-m", "zipfile", "-e", out / "gradescope/warmup.zip", root / "source"]
    )
    (root / "submission").mkdir()
    for name, text in work.items():
        (root / "submission" / name).write_text(text, encoding="utf-8")
    environment = os.environ | environment | {"AUTOGRADER_ROOT": str(root)}
    subprocess.run(["bash", root / "source/run_autograder"], env=environment, check=True)
    return json.loads((root / "results/results.json").read_bytes())


def test_gradescope_shows_hidden_checks_only_once_published(out, tmp_path):
    bare_environment(tmp_path / "venv")
    peek = f"open({str(tmp_path / 'source/course.toml')!r})"
    first = f"{IMPORTS}display = print\n{part1(BARE_RESHAPE)}\ndef flatten_einops(x):{TELLTALE}"
    hog = "def embed_manual(*args):\n    return bytearray(400 * 2**20)\n"
    work = {"a.py": f"{first}\n{peek}", "b.py": hog, "c.py": solution("part3_linear_relu")}
    results = autograde(out, tmp_path, work, GRADER_ISOLATION="user" if os.geteuid() == 0 else "")
    shown = {(each["name"].split()[0], each["visibility"]): each for each in results["tests"]}
    assert "a reshape alone" in shown["1.1", "visible"]["output"]
    assert shown["1.2", "visible"]["status"] == "passed"
    assert "Hidden check" in shown["1.2", "after_published"]["output"]
    assert "memory (192 MB)" in shown["2.2", "visible"]["output"]
    assert shown["3.all", "after_published"]["score"] == WARMUP.todo("3.all").points
    assert sum(each["max_score"] for each in results["tests"]) == WARMUP.points
    assert sum(each["score"] for each in results["tests"]) == pytest.approx(results["score"])
    assert not any(each["score"] for (_, when), each in shown.items() if when == "visible")
    assert "SAWIT" not in json.dumps(results)
    assert "PermissionError" in results["output"]
    assert (tmp_path / "source").stat().st_mode & 0o777 == 0o700


def test_gradescope_gets_valid_results_even_if_the_grader_cannot_start(out, tmp_path):
    results = autograde(out, tmp_path, {})
    assert results["score"] == 0 and "not your grade" in results["output"]
    archive = zipfile.ZipFile(out / "gradescope/warmup.zip")
    for name in "setup.sh", "run_autograder":
        assert archive.getinfo(name).external_attr >> 16 & 0o111
        subprocess.run(["bash", "-n", tmp_path / "source" / name], check=True)
    assert not [name for name in archive.namelist() if re.match("solutions|tests/bank", name)]
