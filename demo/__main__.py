"""Draw every picture whose TODOs are done, and run a small network on the answers."""

import argparse
import sys
from pathlib import Path

import torch

from grader.course.config import load_course
from grader.errors import BadInput

from .run import DemoRun


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m demo", description=__doc__)
    parser.add_argument(
        "tree", nargs="?", type=Path, default="exercises", help="the answers (default: exercises)"
    )
    parser.add_argument(
        "--out", type=Path, default="build/demo", help="where figures go (default: build/demo)"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)  # tensors this small are many times slower with more
    try:
        course = load_course(Path(__file__).parents[1])
        return DemoRun(course, options.tree, options.out).run()
    except BadInput as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        path = error.filename or "its output"
        print(f"The demo cannot use {path}: {error.strerror}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
