"""install.py and the Makefile. pip only lists its settings here, and fetches nothing."""

import os
import runpy
import shutil
import subprocess
import sys

import pytest
from kit import ROOT
from release_kit import LINUX_ONLY

PIP = [sys.executable, "-m", "pip"]


@pytest.fixture
def install(monkeypatch):
    """The script's names, on Linux with no pip settings. `commands` lists what it would run."""
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)  # then pip reads no file of settings
    monkeypatch.setattr(sys, "platform", "linux")
    script = runpy.run_path(str(ROOT / "install.py"))["main"].__globals__
    script["commands"] = []
    answer_with(script, lambda command: True)
    return script


def answer_with(script, succeeds):
    def run(command):
        script["commands"].append(command)
        return succeeds(command)

    script["run"] = run


def run_main(script, monkeypatch, *options):
    script["uses_default_index"] = lambda pip: False
    monkeypatch.setattr(sys, "argv", ["install.py", *options])
    script["main"]()


def test_a_student_gets_no_library_for_staff_or_developers(install):
    def names(**level):
        return set(map(install["name_of"], install["requirements"](**level)))

    student = names(staff=False, dev=False)
    assert {"torch", "pytest-json-report", "charset-normalizer", "safetensors"} <= student
    assert not {"nbgrader", "jupytext", "mypy", "playwright", "transformers"} & student
    staff = names(staff=True, dev=False)
    assert student < staff and "nbgrader" in staff and "mypy" not in staff
    assert staff | {"mypy", "transformers"} <= names(staff=False, dev=True)


@pytest.mark.parametrize(
    "settings, takes_cpu_build",
    [
        ({}, True),
        ({"PIP_INDEX_URL": "https://pypi.org/simple/", "PIP_TIMEOUT": "60"}, True),
        ({"PIP_INDEX_URL": "https://mirror.invalid/simple"}, False),
        ({"PIP_EXTRA_INDEX_URL": "https://mirror.invalid/simple"}, False),
        ({"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "wheels"}, False),
    ],
)
def test_the_cpu_build_is_taken_only_from_the_default_index(
    install, monkeypatch, settings, takes_cpu_build
):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert install["install_libraries"](PIP, ["numpy", "torch>=2.6"])
    *before, last = install["commands"]
    assert len(before) == takes_cpu_build and "--index-url" not in last
    assert all(install["CPU_INDEX"] in command and "numpy" not in command for command in before)


def test_a_mirror_in_a_file_of_settings_is_left_alone(install, monkeypatch, tmp_path):
    (tmp_path / "pip.conf").write_text("[install]\nindex-url = https://mirror.invalid/simple\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert not install["uses_default_index"](PIP)


def test_other_systems_need_no_other_index(install, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    install["install_libraries"](PIP, ["torch"])
    assert len(install["commands"]) == 1


def test_where_the_pins_cannot_be_had_other_versions_are_taken(install):
    install["uses_default_index"] = lambda pip: True
    answer_with(install, lambda command: "--constraint" not in command)
    assert install["install_libraries"](PIP, ["numpy", "torch"])
    from_cpu_index, rest = install["commands"][-2:]
    assert install["CPU_INDEX"] in from_cpu_index and rest[-2:] == ["numpy", "torch"]


def test_where_nothing_can_be_had_one_line_points_to_the_notebooks(install, monkeypatch):
    answer_with(install, lambda command: "install" not in command)
    with pytest.raises(SystemExit, match="^pip cannot install the libraries.*notebooks.*Colab.*$"):
        run_main(install, monkeypatch)


def test_an_intel_mac_is_told_before_anything_is_fetched(install, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    with pytest.raises(SystemExit, match="Intel Macs.*notebooks"):
        run_main(install, monkeypatch)
    assert not install["commands"]


@pytest.fixture
def make(tmp_path):
    """Runs our Makefile with programs that only print their arguments, one on each line."""
    for name in "Makefile", "pyproject.toml", "constraints.txt":
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in "python", "grader":
        (tmp_path / ".venv/bin" / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
        (tmp_path / ".venv/bin" / name).chmod(0o755)

    def run(*arguments):
        command = ["make", "PYTHON=.venv/bin/python", *arguments]
        environment = {"PATH": os.environ["PATH"]}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split(
            "\n"
        )

    return run


@LINUX_ONLY
def test_each_target_installs_what_it_needs_once(make):
    assert make("test-student", "HIDDEN=1") == ["install.py", "check", "--hidden", ""]
    assert make("hint") == ["hint", ""]
    assert make("release")[:3] == ["install.py", "--staff", "release"]
    assert make("setup") == ["install.py", "--dev", ""]
    assert make("debug", "TODO=6.1") == ["debug", "6.1", ""]


@LINUX_ONLY
def test_a_prompt_stays_text(make, tmp_path):
    prompt = """It's "$5", $(shell touch ran) `touch ran` $HOME; #1, 100% \\ (héllo"""
    assert make("talk", f"PROMPT={prompt}")[-2] == f"--prompt={prompt}"
    assert not (tmp_path / "ran").exists()
    assert make("talk") == ["-m", "demo.talk", ""]
