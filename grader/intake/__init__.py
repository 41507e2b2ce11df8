"""Taking work as it comes: from a student's files to a Program. Nothing here runs their code.

Files:    `gather` finds them, through `archives`; `text` decodes them; `naming` reads their paths.
Code:     `documents` parses a file, with `magics` and `repair` for what is not valid Python.
Answers:  `definitions` finds them, `choice` picks one, `imports` serves it; start at `reading`.
"""

from grader.intake.gather import digest
from grader.intake.reading import read_program, started_answers

__all__ = ["digest", "read_program", "started_answers"]
