"""Keep a judge warm, and check again whatever a save has changed."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import watchfiles

from grader.course.config import Course, Todo
from grader.errors import Unreadable
from grader.intake import digest
from grader.results import Submission
from grader.running.launcher import Launcher, open_launcher
from grader.student.check import find_tree, read_tree
from grader.worker.program import Program

if TYPE_CHECKING:
    from grader.running.judge import Judge

# Long enough for an editor that saves by writing a new file and renaming it.
QUIET_MILLISECONDS = 20


def watch_tree(
    course: Course, tree: Path | None, todo: str | None, show: Callable[[Submission], None]
) -> None:
    todos = [course.todo(todo)] if todo else list(course.todos)
    folder = find_tree(course, tree)

    def work(judge: "Judge") -> None:
        judge.warm_up(todos)
        checker = _Rechecker(judge, launcher, todos)
        for _ in _saves(folder):
            try:
                show(checker.check(read_tree(course, folder)))
            except Unreadable as error:
                show(Submission(student="", status="unreadable", reason=str(error), max_score=0))

    with open_launcher(course) as launcher:
        from grader.running.judge import with_judge

        with_judge(course, work)


def _saves(tree: Path) -> Iterator[None]:
    """Yields at once, and then whenever the contents differ."""
    # The folder is watched, since a rename replaces the file; the timeout covers missed events.
    events = watchfiles.watch(
        tree if tree.is_dir() else tree.parent,
        step=QUIET_MILLISECONDS,
        rust_timeout=500,
        yield_on_timeout=True,
        recursive=tree.is_dir(),
    )
    seen = None
    while True:
        if (now := digest({"": tree.resolve()})) != seen:
            seen = now
            yield
        next(events)


class _Rechecker:
    """Remembers each part's result until the code behind it changes."""

    def __init__(self, judge: "Judge", launcher: Launcher, todos: list[Todo]) -> None:
        self.judge, self.launcher, self.todos = judge, launcher, todos
        self.results: dict[str, tuple[object, Submission]] = {}

    def check(self, program: Program) -> Submission:
        from grader.running.workers import RemoteWorker

        items, warnings = [], list(program.warnings)
        for part in dict.fromkeys(todo.part for todo in self.todos):
            todos = [todo for todo in self.todos if todo.part == part]
            code = self._code_behind(program, todos)
            if part not in self.results or self.results[part][0] != code:
                worker = RemoteWorker(self.launcher, self.judge.course.limits, program)
                worker.warnings.clear()  # those from reading the files are always taken afresh
                self.results[part] = code, self.judge.grade("", worker, hidden=False, todos=todos)
            items += self.results[part][1].items
            warnings += self.results[part][1].warnings
        total = sum(item.max_score for item in items)
        warnings = list(dict.fromkeys(warnings))
        return Submission(
            student="", status="graded", max_score=total, items=items, warnings=warnings
        )

    def _code_behind(self, program: Program, todos: list[Todo]) -> object:
        """The files that hold these answers; if those may use other files, all the files."""
        names = [name for todo in todos for name in self.judge.course.names_behind(todo)]
        homes = [program.homes.get(name.partition(".")[0]) for name in names]
        modules = [program.modules[path] for path in dict.fromkeys(homes) if path]
        text = "".join(cell.source for module in modules for cell in module.cells)
        imports_ours = any(name.rpartition(".")[2] in text for name in program.importable)
        if imports_ours or any(module.borrowed for module in modules):
            modules = list(program.modules.values())
        return homes, modules, [program.broken.get(name) for name in names]
