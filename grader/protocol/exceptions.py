"""Carry an exception's class across, so that `except` and `pytest.raises` work there."""

import sys
from functools import lru_cache
from typing import Any

from grader.protocol.messages import Raised, short_text

MAX_BASES = 20
# Modules whose exception classes both sides have.
COMMON_MODULES = {"builtins", "json", "numpy", "torch", "einops"}


def class_names(cls: type[BaseException]) -> tuple[str, ...]:
    """The dotted names of a class and of its bases, as far as Exception."""
    if names := vars(cls).get("_class_names"):  # it has crossed once already
        return tuple(names)
    bases = [base for base in cls.__mro__ if issubclass(base, BaseException)]
    return tuple(short_text(f"{b.__module__}.{b.__name__}", 200) for b in bases[:MAX_BASES])


@lru_cache(maxsize=256)
def class_of(names: tuple[str, ...]) -> type[Exception]:
    """The class itself if this side has it; otherwise one with the same name and bases."""
    if not names or len(names) > MAX_BASES:
        return Exception
    module, _, name = names[0].rpartition(".")
    if module.partition(".")[0] in COMMON_MODULES and module in sys.modules:
        found = vars(sys.modules[module]).get(name)
        if isinstance(found, type) and issubclass(found, Exception):
            return found
    return type(name, (class_of(names[1:]),), {"_class_names": names})


class _WithoutAssertionError(type):
    """Makes a class that inherits from a subclass of AssertionError, but is not one itself."""

    def mro(cls) -> list[type]:
        return [base for base in super().mro() if base is not AssertionError]


def rebuild(raised: Raised, also: Any = None) -> Exception:
    """An exception like the one that was raised. `except also` catches it too."""
    try:
        cls = _rebuilt_class(raised.classes, also)
        error = cls.__new__(cls)  # without __init__, whose arguments differ from class to class
    except (TypeError, ValueError):  # such as ExceptionGroup, which cannot be made that way
        return rebuild(raised.model_copy(update={"classes": ("builtins.Exception",)}), also)
    error.args = (raised.text,)
    return error


@lru_cache(maxsize=256)
def _rebuilt_class(names: tuple[str, ...], also: type[Exception] | None) -> type[Exception]:
    base = class_of(names)
    members: dict[str, Any] = {"_class_names": names, "__str__": lambda self: self.args[0]}
    bases = (base,) if also is None else (also, base)
    metaclass = type if issubclass(base, AssertionError) else _WithoutAssertionError
    return metaclass(base.__name__, bases, members)
