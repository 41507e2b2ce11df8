"""Keep a judge warm, and check again whatever a save has changed."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import watchfiles

from grader.course.config import Course, Todo
from grader.errors import Unreadable
from grader.intake import digest
from grader.protocol.program import Module, Program
from grader.results import Item, Submission
from grader.running.launcher import Launcher, open_launcher
from grader.student.check import find_tree, read_tree

if TYPE_CHECKING:
    from grader.running.judge import Judge

# Long enough for an editor that saves by writing a new file and renaming it.
QUIET_MILLISECONDS = 20


def watch_tree(
    course: Course, tree: Path | None, todo: str | None, show: Callable[[Submission], None]
) -> None:
    todos = course.pick(todo)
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
    """Remembers each TODO's result until the code behind it changes."""

    def __init__(self, judge: "Judge", launcher: Launcher, todos: list[Todo]) -> None:
        self.judge, self.launcher, self.todos = judge, launcher, todos
        self.code: dict[str, object] = {}
        self.items: dict[str, Item] = {}
        self.modules: dict[str, Module] = {}
        self.warnings: list[str] = []  # from running the files; each begins with its file's path

    def check(self, program: Program) -> Submission:
        from grader.running.workers import RemoteWorker

        code = {todo.id: self._code_behind(program, todo) for todo in self.todos}
        same = tuple(path for path, old in self.modules.items() if program.modules.get(path) == old)
        self.warnings = [warning for warning in self.warnings if warning.startswith(same)]
        if stale := [todo for todo in self.todos if code[todo.id] != self.code.get(todo.id)]:
            worker = RemoteWorker(self.launcher, self.judge.course.limits, program)
            worker.warnings.clear()  # those from reading the files are always taken afresh
            result = self.judge.grade("", worker, hidden=False, todos=stale)
            self.items |= {item.id: item for item in result.items}
            self.warnings += result.warnings
        self.code, self.modules = code, program.modules
        return Submission(
            student="",
            status="graded",
            max_score=sum(todo.points for todo in self.todos),
            items=list(self.items.values()),
            warnings=list(dict.fromkeys([*program.warnings, *self.warnings])),
        )

    def _code_behind(self, program: Program, todo: Todo) -> object:
        """The files that hold its answers; if those may use other files, all the files."""
        names = self.judge.course.answers_behind(todo)
        homes = [program.file_of_answer.get(key.top_level) for key in names]
        modules = [program.modules[path] for path in dict.fromkeys(homes) if path]
        text = "".join(cell.source for module in modules for cell in module.cells)
        imports_ours = any(name.rpartition(".")[2] in text for name in program.importable)
        if imports_ours or any(module.borrowed for module in modules):
            modules = list(program.modules.values())
        return homes, modules, [program.broken.get(name) for name in names]
