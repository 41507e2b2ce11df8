"""Run a program's modules one top-level statement at a time, passing over those that fail."""

import __future__

import ast
import linecache
import sys
from collections.abc import Callable, Collection
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from grader.protocol.program import KIT_NAME, Cell, Module, Program, place
from grader.worker.calls import describe, fault_of, parse
from grader.worker.conditions import captured_output, default_settings


class _InertKit:
    """A released notebook's set-up, check and picture cells have nothing to do in a worker."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *args, **kwargs: None


class Loader:
    """Loads each module when it is first needed, and lets the student's files import each other.

    `tell` hears which statement is running, so that if one kills the worker the judge can start
    another with that one in `skip`. With `cautious`, only statements that answers need are run.
    """

    def __init__(
        self,
        program: Program,
        tell: Callable[[dict[str, Any]], None],
        skip: Collection[str] = (),
        cautious: bool = False,
    ) -> None:
        self.program, self.tell, self.skip, self.cautious = program, tell, skip, cautious
        self.loaded: dict[str, ModuleType] = {}
        self.running: str | None = None

    def lookup(self, name: str) -> Any:
        return vars(self.load({k.name: v for k, v in self.program.file_of_answer.items()}[name]))[
            name
        ]

    def load(self, path: str) -> ModuleType:
        if path in self.loaded:
            return self.loaded[path]
        source = self.program.modules[path]
        module = self.loaded[path] = ModuleType(source.name)
        namespace = vars(module)
        namespace |= {"__file__": path, KIT_NAME: _InertKit()}
        if source.name == "__main__":
            namespace["display"] = print  # a built-in in Jupyter
        else:
            namespace["__package__"] = source.name.rpartition(".")[0]
            if path.endswith("__init__.py"):
                namespace |= {"__path__": [], "__package__": source.name.removesuffix(".__init__")}
            sys.modules[source.name] = module
        outer = self.running
        with captured_output(), default_settings(seed=0):
            self._run(source, namespace)
        self._announce(outer)
        for key in source.borrowed:
            name, home = key.name, vars(self.load(self.program.file_of_answer[key]))
            if name in home:
                namespace[name] = home[name]
        return module

    def _run(self, module: Module, namespace: dict[str, Any]) -> None:
        flags = 0
        needed = _names_needed(module) if self.cautious else None
        for cell in module.cells:
            lines = [line + "\n" for line in cell.source.split("\n")]
            linecache.cache[cell.label] = (len(cell.source), None, lines, cell.label)
            for node in parse(cell.source + "\n").body:
                where = _where(cell, node)
                if where in self.skip or (needed is not None and not _is_needed(node, needed)):
                    continue
                self._announce(where)
                try:
                    code = compile(ast.Module([node], []), cell.label, "exec", flags)
                    flags |= code.co_flags & __future__.annotations.compiler_flag
                    exec(code, namespace)
                except BaseException as error:
                    self._pass_over(where, error)

    def _announce(self, where: str | None) -> None:
        self.running = where
        self.tell({"running": where})

    def _pass_over(self, where: str, error: BaseException) -> None:
        if fault_of(error) == "memory":
            self.tell({"fault": "memory"})  # it may still hold the memory, so start afresh
        found = describe(error)
        if isinstance(error, NotImplementedError) and found["text"].startswith("TODO"):
            cause = f"calls {found.get('function')}, which is not finished"
        elif isinstance(error, EOFError):
            cause = "asks for input"
        else:
            cause = f"raised {found['type']}: {found['text'].partition(chr(10))[0]}".rstrip(": ")
        self.tell({"warning": f"{where}: passed over a statement that {cause}"})

    # The import system's protocol for a finder that is its own loader.

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        importable = self.program.importable
        is_package = any(other.startswith(f"{name}.") for other in importable)
        if name in importable or is_package:
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if path := self.program.importable.get(module.__name__):
            sys.modules[module.__name__] = self.loaded.get(path) or self._load_as(module, path)

    def _load_as(self, placeholder: ModuleType, path: str) -> ModuleType:
        # While it loads, a circular import must find the real module and not the empty stand-in.
        del sys.modules[placeholder.__name__]
        return self.load(path)


def _where(cell: Cell, node: ast.stmt) -> str:
    return place(cell.label, node.lineno) + (
        f", column {node.col_offset + 1}" * bool(node.col_offset)
    )


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _is_needed(node: ast.stmt, needed: set[str]) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return bool(_names(node, ast.Store) & needed)
    definitions = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
    return any(isinstance(each, definitions) for each in ast.walk(node))


def _names_needed(module: Module) -> set[str]:
    """The names that definitions read, and those that their values are in turn made from."""
    nodes = [node for cell in module.cells for node in parse(cell.source + "\n").body]
    needed: set[str] = set()
    while True:
        kept = [node for node in nodes if _is_needed(node, needed)]
        read = {name for node in kept for name in _globals_read(node)}
        if read <= needed:
            return needed
        needed |= read


def _globals_read(node: ast.stmt) -> set[str]:
    parameters = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
    own = _names(node, ast.Store) if isinstance(node, ast.FunctionDef | ast.ClassDef) else set()
    return _names(node, ast.Load) - parameters - own
