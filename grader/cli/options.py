"""Options that several commands share."""

from pathlib import Path

import click

course_option = click.option(
    "--course",
    "course_folder",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The folder with course.toml. Default: the nearest at or above this one.",
)
assignment_option = click.option(
    "--assignment", metavar="NAME", help="One assignment of the course, or `all`."
)
