"""Puts single files of the course into a wheel: `sources` in pyproject.toml moves only folders."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CourseFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install would leave a copy of the seed where students' code can read it.
        if version != "editable":
            for name in "course.toml", "constraints.txt":
                build_data["force_include"][name] = f"grader/_course/{name}"
