"""Fill in the files of templates/."""

from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    """`template` is a path such as "release/README.md", without its `.jinja`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("grader.authoring"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    return environment.get_template(f"{template}.jinja").render(values)
