"""Where an nbgrader course keeps things, by its own configuration."""

import os
import sysconfig
from pathlib import Path
from typing import Any

from nbgrader.coursedir import CourseDirectory
from traitlets.config.loader import PyFileConfigLoader

from grader.course.notebooks import NBGRADER_CONFIG
from grader.errors import BadInput


def nbgrader_layout(folder: Path) -> Any:
    # nbgrader runs `alembic` by name, and our environment may not have been activated.
    scripts = sysconfig.get_path("scripts")
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys([scripts, *os.get_exec_path()]))
    try:
        config = PyFileConfigLoader(NBGRADER_CONFIG, str(folder)).load_config()
    except Exception as error:
        raise BadInput(f"{NBGRADER_CONFIG} cannot be loaded: {error}") from None
    config.CourseDirectory.root = str(folder.resolve())
    return CourseDirectory(config=config)


def step_folder(layout: Any, step: str, assignment: str, student: str = ".") -> Path:
    """`step` is "source", "release", "submitted", "autograded" or "feedback"."""
    return Path(layout.format_path(getattr(layout, f"{step}_directory"), student, assignment))
