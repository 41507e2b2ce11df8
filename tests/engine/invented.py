"""Invented students as result records, for tests of what is drawn from them. Nothing is graded."""

import random

from grader.results import CheckResult, Item, Override, Scores, Submission
from grader.scoring import score

GIVEN_NAMES = ["Ada", "Bo", "Dana", "Émile", "Grace", "Hiro", "Irina", "Mei", "Omar", "Zoë"]
FAMILY_NAMES = ["Chen", "Haddad", "Lindqvist", "Mensah", "Novák", "Petrova", "Rossi", "Sato"]


def check(label, passed=False, hidden=False, **fields):
    """Each of its texts is `label` and the field's name, so that a test can look for it."""
    texts = {key: f"{label}-{key}" for key in ("name", "title")}
    if not passed:
        texts |= {key: f"{label}-{key}" for key in ("advice", "message", "printed", "place")}
    return CheckResult(**texts | fields, hidden=hidden, status="passed" if passed else "failed")


def item(todo="1.1", score=10, **fields):
    status = "passed" if score == 10 else "failed"
    defaults = {"title": "flatten", "status": status, "max_score": 10}
    return Item(id=todo, score=score, **defaults | fields)


def student(student_id, *items, **fields):
    items = list(items) or [item()]
    submission = Submission(
        student=student_id,
        status="graded",
        raw_score=round(sum(item.score for item in items), 2),
        max_score=sum(item.max_score for item in items),
        items=items,
        **fields,
    )
    submission.score = round(sum(submission.points(item) for item in items), 2)
    return submission


def unreadable(student_id, **fields):
    defaults = {"status": "unreadable", "reason": "not a zip", "max_score": 10}
    return Submission(student=student_id, **defaults | fields)


def class_of(*submissions):
    for number, submission in enumerate(submissions):
        submission.feedback = f"feedback/{number} #?%.html"
        submission.staff_page = f"staff/{number} #?%.html"
    return Scores(isolation="sandbox", layout="class", submissions=list(submissions))


def large_class(size, todos=12):
    """A class with many kinds of mistake, long lists under each heading, and awkward names."""
    draw = random.Random(0)
    names = ["Okafor, Chidi", "José Núñez", "Søren O'Brien", "李明", "Wolfeschlegelstein" * 5]
    while len(names) < size:
        names.append(f"{draw.choice(GIVEN_NAMES)} {draw.choice(FAMILY_NAMES)}")
    submissions = []
    for number, name in enumerate(names):
        items = [_drawn_item(draw, f"{1 + todo // 4}.{1 + todo % 4}") for todo in range(todos)]
        items.append(item("9.1", 0, status="written", title="why", code="Because."))
        is_marked = number % 10 > 0
        submission = student(
            f"s{number}",
            *items,
            name=name,
            overrides=[Override(todo="9.1", score=7, reason="Clear.")] if is_marked else [],
            unmarked=[] if is_marked else ["9.1"],
        )
        if number % 40 == 39:
            submission = unreadable(f"s{number}", name=name, max_score=submission.max_score)
        submissions.append(submission)
    return class_of(*submissions)


def _drawn_item(draw, todo):
    is_right = draw.random() < 0.75
    checks = [check("shape", passed=True, basic=True), check("values", is_right, basic=True)]
    found = item(todo, score(checks, 10), tests=checks, code="def flatten(x):\n    return x")
    if not is_right:
        found.mistake = draw.choice(["bare-reshape", "column-major", "a-mistake-" + "long" * 9])
        found.advice = "The shape is right, but each token mixes the values of several pixels."
    return found
