"""What `grader grade` says in the terminal when it is done."""

from pathlib import Path

from grader.reports import overview
from grader.reports.console import say
from grader.reports.pages import STATUS_WORDS, points
from grader.results import Scores, Submission

SHOWN = 5  # lines under one heading; the class report has them all
_LAYOUTS = {
    "class": "a class",
    "canvas": "a Canvas download",
    "moodle": "a Moodle download",
    "nbgrader": "nbgrader's submitted folder",
}


def show_summary(scores: Scores, reused: int) -> None:
    first = scores.submissions[0]
    subject = scores.assignment or "the whole course"
    unchanged = f" ({reused} unchanged)" if reused else ""
    if scores.layout == "single":
        say(f"Graded {subject} for one submission{unchanged}.", "bold")
    else:
        count = sum(each.status != "not_submitted" for each in scores.submissions)
        submissions = f"{count} submission{'' if count == 1 else 's'}"
        say(f"Graded {subject} from {_LAYOUTS[scores.layout]}: {submissions}{unchanged}.", "bold")
    finals = overview.final_scores(scores)
    if len(scores.submissions) == 1 and first.score is not None:
        share = first.score / first.max_score
        say(f"{_who(first)}: {points(first.score)} of {points(first.max_score)} ({share:.0%}).")
    elif finals:
        say(
            f"Median {points(overview.median(scores))} of {points(first.max_score)}, "
            f"lowest {points(min(finals))}, highest {points(max(finals))}; "
            f"{sum(each.late for each in scores.submissions)} late."
        )
    for heading, group in overview.attention(scores).items():
        show_list(heading, [f"{_who(each)}: {matter}".removesuffix(": ") for each, matter in group])
    show_list("Skipped", [f"{s.entry}: {s.reason}" for s in overview.doubtful_skips(scores)])
    show_list("Please check", scores.flags, most=len(scores.flags))


def show_list(heading: str, lines: list[str], most: int = SHOWN) -> None:
    if lines:
        say("")
        say(f"{heading} ({len(lines)})", "yellow")
        for line in lines[:most]:
            say(" ".join(line.split()), indent=2)
        if len(lines) > most:
            say(f"and {len(lines) - most} more; see report.html", indent=2)


def show_files(out: Path, files: list[str]) -> None:
    say("")
    say(f"Open {out / files[0]}", "bold")
    say(f"Beside it: {', '.join(files[1:])}, feedback/")


def _who(each: Submission) -> str:
    return f"{each.name} ({each.student})" if each.name not in ("", each.student) else each.student


def change_line(before: Submission | None, after: Submission | None, why: str) -> str:
    name = next(_who(each) for each in (after, before) if each)
    return f"{name}: {_standing(before)} -> {_standing(after)} ({why})"


def _standing(each: Submission | None) -> str:
    if each is None:
        return "none"
    return STATUS_WORDS[each.status].lower() if each.score is None else points(each.score)
