"""Carry an exception's class across, so that `except` and `pytest.raises` work there."""

import sys
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from grader.protocol.messages import Raised, short_text

MAX_BASES = 20
# Modules whose exception classes both sides have.
COMMON_MODULES = {"builtins", "json", "numpy", "torch", "einops"}
# This side's own classes, by the names that they were sent under, for when they come back.
_SENT: WeakValueDictionary[tuple[str, ...], type[Exception]] = WeakValueDictionary()


def class_names(cls: type[BaseException]) -> tuple[str, ...]:
    """The dotted names of a class and of its bases, as far as Exception."""
    if names := vars(cls).get("_class_names"):  # it has crossed once already
        return tuple(names)
    bases = [base for base in cls.__mro__ if issubclass(base, BaseException)]
    names = tuple(short_text(f"{b.__module__}.{b.__name__}", 200) for b in bases[:MAX_BASES])
    if issubclass(cls, Exception):
        _SENT[names] = cls
    return names


def class_of(names: tuple[str, ...]) -> type[Exception]:
    """The class itself if this side has it; otherwise one with the same name and bases."""
    return _SENT.get(names) or _find_or_make_class(names)


def attributes_of(error: BaseException) -> dict[str, Any] | None:
    """What a check may read besides the text: a generator's result, or a class's own fields."""
    if isinstance(error, StopIteration):
        return {"value": error.value}
    if type(error).__module__.partition(".")[0] in COMMON_MODULES:
        return None
    return {name: value for name, value in vars(error).items() if not name.startswith("_")} or None


@lru_cache(maxsize=256)
def _find_or_make_class(names: tuple[str, ...]) -> type[Exception]:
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
        base: Any = class_of(raised.classes)
        cls = _rebuilt_class(base, raised.classes, also)
        error = cls.__new__(cls)  # without __init__, whose arguments differ from class to class
    except (TypeError, ValueError):  # such as ExceptionGroup, which cannot be made that way
        return rebuild(raised.model_copy(update={"classes": ("builtins.Exception",)}), also)
    error.args = (raised.text,)
    return error


@lru_cache(maxsize=256)
def _rebuilt_class(
    base: Any, names: tuple[str, ...], also: type[Exception] | None
) -> type[Exception]:
    members: dict[str, Any] = {"_class_names": names, "__str__": lambda self: self.args[0]}
    bases = (base,) if also is None else (also, base)
    metaclass = type if issubclass(base, AssertionError) else _WithoutAssertionError
    return metaclass(base.__name__, bases, members)
