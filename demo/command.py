"""What the commands `demo.train` and `demo.talk` share: the folder of answers, and how they end."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from grader.errors import BadInput

from .answers import Answers, Unfinished
from .tree import explain, load


def new_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m demo.{name}", description=description)
    parser.add_argument(
        "tree", nargs="?", type=Path, default="exercises", help="the answers (default: exercises)"
    )
    return parser


def positive(text: str) -> int:
    number = int(text)
    if number < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return number


def run_on(tree: Path, parts: list[str], demo: Callable[[Answers], None]) -> int:
    """Run a demo, and return the exit status: 1 for unfinished work, 2 for any other obstacle."""
    try:
        demo(load(tree, parts))
    except Unfinished as unfinished:
        print(explain(unfinished, tree), file=sys.stderr)
        return 1
    except BadInput as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        reason = error.strerror or error
        print(f"The demo cannot use {error.filename or 'a file'}: {reason}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return 130
    return 0
