"""A release in steps: prove the solutions, build a draft, search it for leaks, put it in place."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from grader.authoring.release.bundles import Bundles, read_files
from grader.authoring.release.leaks import refuse_leaks
from grader.authoring.release.nbgrader_folder import NbgraderDraft
from grader.authoring.release.notebook import source_notebook
from grader.course.bank import course_program
from grader.course.config import Course
from grader.course.lessons import solutions
from grader.course.nbgrader_layout import NBGRADER_CONFIG
from grader.course.notebooks import zipped
from grader.errors import BadInput
from grader.files import read_text, write_atomically
from grader.running.judge import Judge, with_judge
from grader.running.workers import LocalWorker
from grader.worker.loader import Loader

RECORD = ".released"  # lists what we made, so that we replace nothing else


def build_release(whole: Course, assignment: str | None, out: Path, exchange: Path | None) -> str:
    """Returns a note for the instructor, if there is any."""
    course = whole.select(assignment)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=out) as scratch:
        draft = Path(scratch, "new")
        nbgrader = NbgraderDraft(course, out / "nbgrader", draft / "nbgrader", exchange)
        released = [nbgrader.folder("release", name) for name in course.assignments]
        made = [draft / "student", draft / "student.zip", *released]
        for name in course.assignments:
            made += [nbgrader.folder("source", name), draft / "gradescope" / f"{name}.zip"]
        names = [path.relative_to(draft).as_posix() for path in made]
        ours = _refuse_to_replace_others(out, names)

        _write_draft(with_judge(course, _prepare), draft, nbgrader)
        public = [f"{path.relative_to(draft).as_posix()}/**/*" for path in released]
        refuse_leaks(whole, read_files(draft, ["student.zip", *public]))

        write_atomically(draft / RECORD, "\n".join(sorted({*ours, *names})))
        names += [RECORD, f"nbgrader/{NBGRADER_CONFIG}"] if nbgrader.owns_config else [RECORD]
        for name in course.assignments if exchange else ():
            nbgrader.publish(name)
        with _swapped(names, draft, out, Path(scratch, "old")):
            nbgrader.save_gradebook()
    if exchange and nbgrader.layout.config.Exchange.get("root") != str(exchange):
        return (
            f"Your {NBGRADER_CONFIG} was kept. To collect, set c.Exchange.root in it to {exchange}"
        )
    return ""


def _prepare(judge: Judge) -> Bundles:
    course = judge.course
    loader = Loader(course_program(course, solutions(course), {}), tell=lambda news: None)
    for item in judge.grade("", LocalWorker(loader.lookup, course.limits), hidden=True).items:
        if item.status != "passed":
            raise BadInput(f"the solution of TODO {item.id} fails its checks; run `grader verify`")
    files = {
        todo.id: {
            f"tests/{check.name.partition('::')[0]}"
            for hidden in (False, True)
            for check in judge.suite.checks(todo.id, hidden)
        }
        for todo in course.todos
    }
    return Bundles(course, json.loads(judge.diagnoser.export()), files)


def _write_draft(bundles: Bundles, draft: Path, nbgrader: NbgraderDraft) -> None:
    assignments = bundles.course.assignments
    for name in assignments:
        own = bundles.select(name)
        nbgrader.add(name, source_notebook(own))
        write_atomically(draft / "gradescope" / f"{name}.zip", zipped(own.gradescope()))
    nbgrader.generate()
    notebooks = [nbgrader.folder("release", name) / f"{name}.ipynb" for name in assignments]
    files = bundles.handout({path.name: path.read_bytes() for path in notebooks})
    files = {f"student/{name}": content for name, content in files.items()}
    for name, content in files.items():
        write_atomically(draft / name, content)
    write_atomically(draft / "student.zip", zipped(files))


def _refuse_to_replace_others(out: Path, names: list[str]) -> list[str]:
    ours = read_text(out / RECORD).split("\n") if (out / RECORD).exists() else []
    for name in names:
        if (out / name).exists() and name not in ours:
            raise BadInput(f"{out / name} is not from a release; move it, or give another --out")
    return ours


@contextmanager
def _swapped(names: list[str], draft: Path, out: Path, old: Path) -> Iterator[None]:
    """Move the draft's entries into place. If anything fails, the block included, move all back."""
    with ExitStack() as undo:
        for name in names:
            for source, target in (out / name, old / name), (draft / name, out / name):
                if source.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    source.rename(target)
                    undo.callback(target.rename, source)
        yield
        undo.pop_all()
