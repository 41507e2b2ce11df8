"""The course's checks in one pytest session: collected once, then run for any number of workers."""

import os
import sys
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pytest
from pytest_jsonreport.plugin import JSONReport

from grader.checks.mismatch import Clue, Mismatch
from grader.course.config import Course
from grader.errors import BadInput, GraderFault
from grader.running import plugin
from grader.running.caller import Caller, Check
from grader.running.replay import Replays

T = TypeVar("T")

UNUSED_PLUGINS = (
    "assertion", "cacheprovider", "capture", "doctest", "faulthandler", "junitxml", "legacypath",
    "logging", "pastebin", "setuponly", "setupplan", "stepwise", "subtests", "threadexception",
    "tmpdir", "unittest", "unraisableexception", "warnings",
)  # fmt: skip


@dataclass(frozen=True)
class Outcome:
    check: Check
    ran: bool = False
    passed: bool = False
    message: str = ""
    place: str = ""
    printed: str = ""
    mistake: str | None = None
    clue: Clue | None = None
    is_our_fault: bool = False


class _Report(JSONReport):  # type: ignore[misc]
    """pytest-json-report, read after each run of the checks and not once at the end."""

    def take(self) -> dict[str, dict[str, Any]]:
        taken: dict[str, dict[str, Any]] = vars(self)["_json_tests"]
        self._json_tests: dict[str, Any] = OrderedDict()
        return taken

    def pytest_sessionfinish(self) -> None:
        pass

    def pytest_json_runtest_metadata(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        if call.excinfo is None:
            return None
        caller, error = item.config.stash[plugin.CALLER], call.excinfo.value
        if call.when == "call" and type(error) is AssertionError:
            error = Mismatch(str(error) or "The result is not as it should be.")
        if isinstance(error, Mismatch):
            found = {"place": error.place, "mistake": error.mistake, "clue": asdict(error.clue)}
            outline = caller.last_call_outline()
            message = f"{error}\nThe call: {outline}" if outline else str(error)
            return found | {"message": message, "printed": caller.printed}
        # A check that trips over a strange result has found a wrong answer, not a fault of ours.
        ours = (GraderFault, NameError, ImportError, pytest.skip.Exception)
        is_ours = call.when != "call" or not caller.last_call or isinstance(error, ours)
        cause = "The check itself failed" if is_ours else "Your result has an unexpected form"
        return {
            "message": f"{cause} ({type(error).__name__}: {error})"[:600],
            "is_our_fault": is_ours,
        }


class Suite:
    def __init__(self, session: pytest.Session, report: _Report) -> None:
        self.config, self.report = session.config, report
        self.replays = Replays[Outcome]()
        self.items = {check: item for item in session.items if (check := plugin.check_of(item))}

    def checks(self, todo: str, hidden: bool) -> list[Check]:
        found = [check for check in self.items if (check.todo, check.hidden) == (todo, hidden)]
        return sorted(found, key=lambda check: not check.basic)

    def run(self, caller: Caller, checks: Sequence[Check]) -> list[Outcome]:
        self.config.stash[plugin.CALLER] = caller
        return [self._run_one(caller, check) for check in checks]

    def _run_one(self, caller: Caller, check: Check) -> Outcome:
        caller.begin(check)
        if caller.fault(caller.todo):
            return Outcome(check)
        if known := self.replays.follow(caller):
            return known
        item = self.items[check]
        with np.errstate(all="ignore"):  # wrong answers are full of overflows
            self.config.hook.pytest_runtest_protocol(item=item, nextitem=None)
        outcome = _outcome(check, self.report.take().get(item.nodeid))
        if not (caller.fault(caller.todo) or outcome.is_our_fault):
            self.replays.learn(caller, outcome)
        return outcome


def _outcome(check: Check, test: dict[str, Any] | None) -> Outcome:
    if test is None:
        return Outcome(check)
    # Points need a recorded pass: a check that was skipped, or never reached its call, has none.
    if test["outcome"] == test.get("call", {}).get("outcome") == "passed":
        return Outcome(check, ran=True, passed=True)
    details = test.get("metadata", {})
    clue = Clue(**details.get("clue", {"kind": "unexpected form"}))
    return Outcome(check, ran=True, **details | {"clue": clue})


class _Driver(Generic[T]):
    """Takes over pytest's main loop."""

    def __init__(self, work: Callable[[Suite], T]) -> None:
        self.work = work
        self.report = _Report()
        self.results: list[T] = []
        self.error: BaseException | None = None

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.pluginmanager.unregister(name="terminalreporter")  # we word the results ourselves

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            error = call.excinfo.value.__cause__ or call.excinfo.value
            self.error = BadInput(f"{node.path} cannot be loaded: {type(error).__name__}: {error}")

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        try:
            if self.error is None:
                self.results.append(self.work(Suite(session, self.report)))
        except BaseException as error:  # pytest would swallow it
            self.error = error
        return True


def with_suite(course: Course, work: Callable[[Suite], T]) -> T:
    """Call `work` with the course's checks. Only the course's own files are ever collected."""
    tests = course.root / "tests"
    folders = [str(tests / name) for name in ("public", "hidden") if (tests / name).is_dir()]
    if not folders:
        raise BadInput(f"{tests} has no public/ or hidden/ folder of checks")
    for name in [name for name in sys.modules if name.partition(".")[0] in ("public", "hidden")]:
        del sys.modules[name]  # another course's
    driver = _Driver(work)
    options = ["--noconftest", "--tb=no", "-c", os.devnull, "--rootdir", str(course.root)]
    options += [f"-pno:{name}" for name in UNUSED_PLUGINS] + ["-ppytest_jsonreport.plugin"]
    options += ["--json-report-omit", "collectors", "log", "streams", "keywords"]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tests)
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        for name in "PYTEST_ADDOPTS", "PYTEST_PLUGINS":
            patch.delenv(name, raising=False)
        status = pytest.main([*folders, *options], plugins=[plugin, driver, driver.report])
    if driver.error:
        raise driver.error
    if not driver.results:
        raise KeyboardInterrupt if status == pytest.ExitCode.INTERRUPTED else RuntimeError(status)
    return driver.results[0]
