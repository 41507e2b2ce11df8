"""Taking work as it comes: from a student's files to a Program. Nothing here runs their code."""

from grader.intake.archives import is_clutter, unpack
from grader.intake.gather import digest
from grader.intake.reading import read_program

__all__ = ["digest", "is_clutter", "read_program", "unpack"]
