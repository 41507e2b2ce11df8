"""One file for each site: its download, its sheet and its feedback.

To add a site, add a file here that defines `SITE`, an instance of a subclass of `Site`.
"""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from grader.classroom.gradebook import Gradebook
from grader.classroom.site import Site
from grader.classroom.tables import read_table, simplified
from grader.course.config import Course


@cache
def all_sites() -> list[Site]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return [import_module(f"{__name__}.{name}").SITE for name in names]


def site_named(layout: str) -> Site:
    """A plain class, if no site has this name."""
    return next((site for site in all_sites() if site.name == layout), Site())


def read_gradebook(path: Path, title: str | None, course: Course) -> Gradebook:
    """`title` is the column to fill, if the instructor named one."""
    kinds = [site.gradebook for site in all_sites() if site.gradebook]

    def fitting(cells: set[str]) -> list[type[Gradebook]]:
        # A title is only a last resort, by which a translated sheet is recognised.
        by_header = [kind for kind in kinds if kind.is_header(cells, None)]
        return by_header or [kind for kind in kinds if kind.is_header(cells, title)]

    needs = "; or ".join(kind.header_needs for kind in kinds)
    table = read_table(path, lambda cells: bool(fitting(cells)), needs)
    return fitting(set(map(simplified, table.header)))[0](table, title, course)
