"""Run a small network on the answers in a folder, and draw it."""

import argparse
import sys
from pathlib import Path

from . import forward, training
from .answers import Unfinished
from .tree import explain

# Each section takes the folder of answers and the folder for its figures.
SECTIONS = [forward.run, training.run]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m demo", description=__doc__)
    parser.add_argument(
        "tree", nargs="?", type=Path, default="exercises", help="the answers (default: exercises)"
    )
    parser.add_argument(
        "--out", type=Path, default="build/demo", help="where figures go (default: build/demo)"
    )
    options = parser.parse_args()
    try:
        for section in SECTIONS:
            section(options.tree, options.out)
    except Unfinished as unfinished:
        print(explain(unfinished, options.tree), file=sys.stderr)
        return 1
    except OSError as error:
        print(
            f"The demo cannot use {error.filename or 'its output'}: {error.strerror}",
            file=sys.stderr,
        )
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
