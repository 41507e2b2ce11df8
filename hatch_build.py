"""Puts single files of the course into a wheel: `sources` in pyproject.toml moves only folders."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# A release needs the last two, for the set-up of a handout and of Gradescope.
FILES = ["course.toml", "constraints.txt", "install.py", "pyproject.toml"]


class CourseFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install would leave a copy of the seed where students' code can read it.
        if version != "editable":
            settings = tomllib.loads(Path(self.root, "course.toml").read_text("utf-8-sig"))
            for name in *FILES, *settings.get("data", []):
                build_data["force_include"][name] = f"grader/_course/{name}"
