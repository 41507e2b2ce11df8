"""Build .venv, with the libraries that this folder needs. `make` runs this for you.

    python install.py            to do the exercises
    python install.py --staff    also to grade, write and release them
    python install.py --dev      also to work on the grader

Nothing is installed yet when this runs, so it uses the standard library alone.
"""

from __future__ import annotations

import argparse
import os
import platform
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CONSTRAINTS = HERE / "constraints.txt"
DEFAULT_INDEX = "https://pypi.org/simple"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
OTHER_WAY = "the course's notebooks need no set-up on Colab or Kaggle"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--staff", action="store_true", help="also grade, write and release")
    parser.add_argument("--dev", action="store_true", help="also work on the grader")
    parser.add_argument("--venv", type=Path, default=HERE / ".venv", help="default: .venv")
    options = parser.parse_args()
    if obstacle := find_obstacle():
        sys.exit(f"{obstacle}; {OTHER_WAY}.")

    say(f"Step 1 of 3: making {options.venv.name}. Set-up takes a few minutes, once.")
    scripts = options.venv / ("Scripts" if os.name == "nt" else "bin")
    pip = [str(scripts / "python"), "-m", "pip", "--disable-pip-version-check"]
    if not run([sys.executable, "-m", "venv", str(options.venv)]):
        sys.exit(f"This Python cannot make an environment, as it says above; {OTHER_WAY}.")
    say("Step 2 of 3: installing the libraries.")
    if not install_libraries(pip, requirements(staff=options.staff, dev=options.dev)):
        sys.exit(f"pip cannot install the libraries here, as it says above; {OTHER_WAY}.")
    say("Step 3 of 3: installing the grader.")
    if not run([*pip, "install", "--quiet", "--no-deps", "--editable", str(HERE)]):
        sys.exit(f"pip cannot install the grader, as it says above; {OTHER_WAY}.")
    if "MAKELEVEL" not in os.environ:
        say(f"Ready. To check your work, run: {scripts / 'grader'} check")


def find_obstacle() -> str | None:
    """Why no version of the libraries can work with this Python, if that is so."""
    if sys.version_info < (3, 11):  # noqa: UP036  (any Python may run this file)
        return f"Python 3.11 or newer is needed, and this is {platform.python_version()}"
    if sys.platform == "darwin" and platform.machine() != "arm64":
        return "torch is no longer made for Intel Macs, or for a Python built for one"
    if sysconfig.get_platform() in ("win32", "win-arm64"):
        return "On Windows, torch needs a 64-bit Python for Intel or AMD processors"
    return None


def requirements(staff: bool, dev: bool) -> list[str]:
    settings = read_toml("pyproject.toml")
    wanted: list[str] = settings["project"]["dependencies"]
    if dev:
        wanted += settings["project"].get("optional-dependencies", {}).get("dev", [])
    elif not staff:
        staff_only = settings["tool"].get("tensor-drills", {}).get("staff-only", [])
        wanted = [line for line in wanted if name_of(line) not in staff_only]
    return list(dict.fromkeys([*wanted, *read_toml("course.toml").get("libraries", [])]))


def install_libraries(pip: list[str], wanted: list[str]) -> bool:
    """Take the tested versions; or, where this machine cannot have them, any that are allowed."""
    pins = [line for line in CONSTRAINTS.read_text("utf-8-sig").splitlines() if "==" in line]
    # A pin with no wheel for this Python must fail at once, and not be compiled for an hour.
    tested = ["--constraint", str(CONSTRAINTS), "--only-binary", ",".join(map(name_of, pins))]
    if install(pip, wanted, tested):
        return True
    say("The tested versions cannot be had here. Trying others.")
    return install(pip, wanted, ["--prefer-binary"])


def install(pip: list[str], wanted: list[str], options: list[str]) -> bool:
    torch = [line for line in wanted if name_of(line) == "torch"]
    # On Linux alone, the default index's torch comes with several GB of libraries for GPUs.
    if torch and sys.platform == "linux" and uses_default_index(pip):
        from_cpu_index = ["--no-deps", "--index-url", CPU_INDEX, "--retries", "1"]
        if not run([*pip, "install", *options, *from_cpu_index, *torch]):
            say("torch's small CPU build cannot be had. Trying the usual one, which is far larger.")
    return run([*pip, "install", *options, *wanted])


def uses_default_index(pip: list[str]) -> bool:
    """False if any of pip's files or variables names a mirror, or another place to look."""
    listing = subprocess.run([*pip, "config", "list"], capture_output=True, text=True).stdout
    settings = re.findall(r"(?m)^(?:global|install|:env:)\.([\w-]+)='(.+)'$", listing)
    for name, value in settings:
        if name in ("extra-index-url", "find-links", "no-index"):
            return False
        if name == "index-url" and value.rstrip("/") != DEFAULT_INDEX:
            return False
    return True


def name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def read_toml(name: str) -> dict[str, Any]:
    import tomllib  # here, so that an older Python gets as far as find_obstacle

    try:
        return tomllib.loads((HERE / name).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        sys.exit(f"{name} cannot be read: {error}")


def run(command: list[str]) -> bool:
    return subprocess.run(command).returncode == 0


def say(text: str) -> None:
    print(text, flush=True)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Stopped. Run the same command again to go on.")
