"""grader check, watch, hint, reset and submit"""

from pathlib import Path

import click

from grader.cli.options import assignment_option, course_option
from grader.files import shown, write_atomically
from grader.reports.console import isolation_notice, say, warn

file_type = click.Path(path_type=Path, dir_okay=False)
tree_argument = click.argument("tree", required=False, type=click.Path(path_type=Path))
todo_option = click.option(
    "--todo", metavar="ID", help="Only this TODO, such as 3.2; or a part, such as 3."
)


def _hint_command() -> str:
    return "make hint TODO={}" if Path("Makefile").exists() else "grader hint {}"


@click.command()
@tree_argument
@todo_option
@click.option("--json", "json_file", type=file_type, help="Also write the result here.")
@assignment_option
@course_option
def check(
    tree: Path | None,
    todo: str | None,
    json_file: Path | None,
    assignment: str | None,
    course_folder: Path | None,
) -> None:
    """Run the public checks on TREE: exercises/, or any file or folder."""
    from grader.course.config import load_course
    from grader.reports.terminal import show_result
    from grader.student.check import check_tree

    scores = check_tree(load_course(course_folder).select(assignment), tree, todo)
    [result] = scores.submissions
    if json_file:
        write_atomically(json_file, scores.model_dump_json(indent=1))
    if tree and (notice := isolation_notice(scores.isolation)):  # it may be someone else's work
        warn(notice)
    show_result(result, _hint_command())
    if result.status != "graded":
        raise SystemExit(2)
    if any(item.status != "passed" for item in result.items):
        raise SystemExit(1)


@click.command()
@tree_argument
@todo_option
@assignment_option
@course_option
def watch(
    tree: Path | None, todo: str | None, assignment: str | None, course_folder: Path | None
) -> None:
    """Check again each time that a file is saved, until Ctrl-C."""
    import time

    from grader.course.config import load_course
    from grader.reports.terminal import show_result
    from grader.results import Submission
    from grader.student.watch import watch_tree

    def show(result: Submission) -> None:
        click.clear()
        if result.status == "unreadable":
            say(result.reason, "red")
        else:
            show_result(result, _hint_command(), compact=True)
        say(
            f"\nChecked at {time.strftime('%H:%M:%S')}. Save to check again; Ctrl-C to stop.", "dim"
        )

    try:
        watch_tree(load_course(course_folder).select(assignment), tree, todo, show)
    except KeyboardInterrupt:
        say()


@click.command()
@click.argument("todo")
@click.option("--step", type=click.IntRange(min=1), help="Show the hints up to this one.")
@course_option
def hint(todo: str, step: int | None, course_folder: Path | None) -> None:
    """Show one more hint for TODO each time: the idea, the approach, nearly the code."""
    from grader.course.config import load_course
    from grader.reports.terminal import show_hints
    from grader.student.hints import next_step

    course = load_course(course_folder)
    show_hints(course.todo(todo), step or next_step(course, course.todo(todo)))


@click.command()
@click.argument("todo")
@course_option
def reset(todo: str, course_folder: Path | None) -> None:
    """Put back the stub of TODO in exercises/, keeping a backup of the file."""
    from grader.course.config import load_course
    from grader.student.reset import reset_todo

    course = load_course(course_folder)
    path, backup = reset_todo(course, course.todo(todo))
    say(f"TODO {todo} in {shown(path)} is a stub again.")
    if backup:
        say(f"The file as it was is kept in {shown(backup)}")


@click.command()
@tree_argument
@click.option("--out", type=file_type, help="The zip to write. Default: build/submission.zip.")
@assignment_option
@course_option
def submit(
    tree: Path | None, out: Path | None, assignment: str | None, course_folder: Path | None
) -> None:
    """Pack your work in a zip to hand in, and say what is still blank or failing."""
    from grader.course.config import load_course
    from grader.reports.terminal import show_unfinished
    from grader.student.submit import pack

    course = load_course(course_folder).select(assignment)
    out = out or course.root / "build" / "submission.zip"
    names, result = pack(course, tree, out)
    say(f"Packed {', '.join(names)}.\n")
    show_unfinished(result)
    say(f"\nNothing has been sent. Hand in {shown(out)}", "bold")
