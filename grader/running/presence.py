"""Before any check runs: is an item's answer there, has it been started, and where is it?"""

from dataclasses import dataclass, replace

from grader.course.config import Todo
from grader.protocol.wire import Reference, encode
from grader.results import ItemStatus
from grader.running.caller import Caller
from grader.running.faults import Faulted


@dataclass(frozen=True)
class Presence:
    status: ItemStatus | None = None  # None leaves it to the checks
    message: str = ""
    place: str = ""


def presence(caller: Caller, todo: Todo, stub_forms: dict[str, str]) -> Presence:
    names = caller.course.names_behind(todo)
    found = [_of_function(caller, todo, name, stub_forms[name]) for name in names]
    absent = [each for each in found if each.status]
    caller.absent |= {name for name, each in zip(names, found, strict=True) if each.status}
    if not absent:
        return found[-1 if todo.needs else 0]
    if todo.needs:
        return absent[0]
    if len(absent) < len(found):  # its other function is still checked
        return replace(absent[0], status=None)
    return replace(absent[0], message="") if absent[0].status == "not_started" else absent[0]


def _of_function(caller: Caller, todo: Todo, name: str, stub_form: str) -> Presence:
    if problem := {k.name: v for k, v in caller.worker.program.broken.items()}.get(name):
        return Presence("failed", f"{name} has a syntax error: {problem.message}", problem.place)
    if caller.fault(todo):
        return Presence()
    request = encode({"function": Reference(name), "stub_form": stub_form}, request=True)
    try:
        reply = caller.worker.ask(request, todo.id, hidden=False)
    except Faulted as fault:
        caller.faults[todo.id] = fault
        return Presence()
    if reply.get("missing") is True:
        return Presence("missing", f"{name} is not defined. Was it renamed or deleted?")
    if reply.get("blank") is True:
        return Presence("not_started", f"{name} is not started.", reply.get("place", ""))
    return Presence(place=reply.get("place", ""))
