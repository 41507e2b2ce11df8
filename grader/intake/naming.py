"""What a file's path says: which copy it is, and the names by which it can be imported."""

import re
import sys
from collections.abc import Iterable

from grader.intake.gather import KIT_FOLDERS
from grader.protocol.program import KIT_NAME

ROOT_PACKAGE = "submission"
LIBRARIES = {*sys.stdlib_module_names, "torch", "numpy", "einops", "matplotlib", "sympy", "pytest"}
_RESERVED = LIBRARIES | {ROOT_PACKAGE, KIT_NAME, "grader", "__main__"}

_SUFFIXES = re.compile(r"(\.(pyw?|ipynb|txt|json|zip|tar|gz|tgz))+$", re.IGNORECASE)
# "hw (2)", and what Canvas makes of a repeated name: "hw-1", or from the eighth on, a UUID.
_COPY_NUMBER = re.compile(r"(?: ?\((\d{1,9})\)|[- ](\d{1,3})|-([0-9a-f]{8}-[0-9a-f-]{27}))(?=\.|$)")
_COPY_WORD = re.compile(r"^copy of |( -)? copy$| - 副本$", re.IGNORECASE)
_SIDELINED = re.compile(
    r"(?<![a-z])(old|older|backups?|bak|orig|original|draft|scratch|prev|previous|tmp|temp|tests?"
    r"|copy|checkpoint|archive(?!\.))(?![a-z])|副本",
    re.IGNORECASE,
)


def kit_depth(path: str) -> int:
    """How many of the folders on this path are named like one of the course's own."""
    return sum(folder.lower() in KIT_FOLDERS for folder in path.split("/")[:-1])


def is_named_after(path: str, part: str) -> bool:
    stem = _identifier(_original(path.rpartition("/")[2])).lower()
    return part.lower() in stem or stem == part.lower().partition("_")[0]


def backup_marks(path: str) -> int:
    return len(_SIDELINED.findall(path))


def recency(path: str) -> tuple[int, int, list[str]]:
    """Sorts the later copy last, then the one nearer the top, then by name with v10 after v9."""
    copies = _COPY_NUMBER.finditer(path.replace("/", "./"))
    number = sum(int(copy[1] or copy[2] or 8) for copy in copies)
    return number, -path.count("/"), [piece.zfill(9) for piece in re.split(r"(\d+)", path)]


def module_names(paths: Iterable[str]) -> dict[str, str]:
    """A different dotted name for each path."""
    taken: dict[str, str] = {}
    for path in sorted(paths, key=lambda path: (not path.endswith(".py"), path)):
        name = ".".join(_steps(path.split("/")))
        taken[f"{name}_{len(taken)}" if name in taken else name] = path
    return {path: name for name, path in taken.items()}


def import_names(paths: list[str], parts: list[str]) -> dict[str, str]:
    """Every name by which one of `paths` may be imported. The first path to claim a name has it."""
    offered = {name: path for path, name in module_names(paths).items()}
    exact, loose = [], []
    for path in paths:
        *folders, file = path.split("/")
        exact += [(path, [*folders, each]) for each in (file, _original(file))]
        for part in parts:
            if is_named_after(path, part):
                loose += [(path, [*folders, part]), (path, ["exercises", part])]
    for path, spelling in exact + loose:
        steps = _steps(spelling)
        for start, first in enumerate(steps):
            if start == 0 or first not in _RESERVED:
                offered.setdefault(".".join(steps[start:]), path)
    return offered


def _steps(path: list[str]) -> list[str]:
    steps = [ROOT_PACKAGE, *(_identifier(_SUFFIXES.sub("", step)) for step in path)]
    return steps[:-1] if steps[-1] == "__init__" else steps


def _original(file: str) -> str:
    return _COPY_WORD.sub("", _COPY_NUMBER.sub("", _SUFFIXES.sub("", file)))


def _identifier(text: str) -> str:
    return re.sub(r"\W", "_", text) or "_"
