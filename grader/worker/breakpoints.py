"""A check has nobody to answer a debugger's prompt, so it runs past every breakpoint."""

import bdb
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def breakpoints_ignored() -> Iterator[None]:
    """Every `set_trace`, under whatever name it was imported, ends in that of `bdb.Bdb`."""
    hook, set_trace = sys.breakpointhook, bdb.Bdb.set_trace
    sys.breakpointhook = bdb.Bdb.set_trace = _go_on  # type: ignore[method-assign]
    try:
        yield
    finally:
        sys.breakpointhook, bdb.Bdb.set_trace = hook, set_trace  # type: ignore[method-assign]


def _go_on(*args: object, **kwargs: object) -> None:
    pass
