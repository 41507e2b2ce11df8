"""A student's result as they read it: a line for each TODO, what is wrong, and one next step."""

from grader.course.config import Todo
from grader.reports.console import say
from grader.results import Item, Submission

MAX_PRINTED_LINES = 8
BAR_WIDTH = 20


def show_result(result: Submission, hint_command: str, *, compact: bool = False) -> None:
    """Failures come last, where the eye is. `compact` fits one screen, and explains only one."""
    _show_warnings(result)
    pending = next_item(result)
    for status, label in ("passed", "✓ Passing"), ("not_started", "○ Not started"):
        if compact and (ids := [item.id for item in result.items if item.status == status]):
            say(f"{label}: {' '.join(ids)}", "green" if status == "passed" else "dim")
    quiet = [item for item in result.items if item.status in ("passed", "not_started")]
    failing = [item for item in result.items if item not in quiet]
    for item in failing[::-1] if compact else [*quiet, *failing]:
        show_item(item, explain=not compact or item is pending)
    done = sum(item.status == "passed" for item in result.items)
    filled = BAR_WIDTH * done // len(result.items)
    say(f"\n{'█' * filled}{'░' * (BAR_WIDTH - filled)} {done} of {len(result.items)} pass")
    say(next_step(pending, hint_command), "bold")


def next_item(result: Submission) -> Item | None:
    """What is begun and wrong comes before what is not begun. A joint item is never the cause."""
    pending = [item for item in result.items if item.status != "passed"]
    begun = [item for item in pending if item.status not in ("not_started", "missing")]
    return next(iter(begun or pending), None)


def next_step(item: Item | None, hint_command: str) -> str:
    """`hint_command` is how to ask for a hint here, with {} for the TODO."""
    if item is None:
        return "All these public checks pass. Grading adds hidden ones, with other inputs."
    if item.status == "not_started" and item.message:
        return f"Next: {item.id} only joins other TODOs, and {item.message}"
    verb = "write" if item.status in ("not_started", "missing") else "work on"
    where = f" at {item.place}" if item.place else ""
    return f"Next: {verb} TODO {item.id}{where}\nStuck? {hint_command.format(item.id)}"


def show_item(item: Item, explain: bool = True) -> None:
    heading = f"{item.id} {item.title}"
    if item.status == "passed":
        say(f"✓ {heading}", "green")
    elif item.status == "not_started":
        say(f"○ {heading}: not started", "dim")
    else:
        say(f"✗ {heading}   {item.place}", "red")
        if explain:
            _explain(item)


def _explain(item: Item) -> None:
    failed = [test for test in item.tests if test.status == "failed"]
    public = [test for test in failed if not test.hidden]
    first = next((test for test in public if test.message.startswith(item.message)), None)
    if first and not item.fault:
        say(f"Check: {first.title}", indent=2)
    say(item.message, indent=2)
    if item.advice:
        say(f"Looks like: {item.advice[0].lower()}{item.advice[1:]}", "cyan", indent=2)
    elif first and first.advice and not item.fault:
        say(first.advice, "cyan", indent=2)
    if first and first.printed.strip():
        lines = first.printed.rstrip().split("\n")
        say("Your code printed:", indent=2)
        say("\n".join(line[:74] for line in lines[:MAX_PRINTED_LINES]), "dim", indent=4)
    # A hidden check shows its title and advice, and nothing that it saw.
    for test in failed:
        if test.hidden and not public:
            say(f"Hidden check: {test.title} {test.advice}", indent=2)


def _show_warnings(result: Submission) -> None:
    for warning in result.warnings:
        say(f"Note: {warning}", "yellow")


def show_unfinished(result: Submission) -> None:
    _show_warnings(result)
    pending = [item for item in result.items if item.status != "passed"]
    blank = [item.id for item in pending if item.status in ("not_started", "missing")]
    failing = [item.id for item in pending if item.id not in blank]
    if blank:
        say(f"Still blank: {', '.join(blank)}", "yellow")
    if failing:
        say(f"Still failing: {', '.join(failing)}", "red")
    if not pending:
        say("Every public check passes.", "green")


def show_hints(todo: Todo, step: int) -> None:
    if not todo.hints:
        say(f"TODO {todo.id} has no hints.")
    for number, hint in enumerate(todo.hints[:step], 1):
        say(f"Hint {number} of {len(todo.hints)} for {todo.id} {todo.title}", "bold")
        say(hint.strip(), indent=2)
    if step < len(todo.hints):
        say("Ask again for the next one.", "dim")
