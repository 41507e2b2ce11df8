"""An error of the student's, in the form that the rules ask their questions of."""

import ast
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

from grader.checks.expect.wording import shortened
from grader.protocol.messages import Raised
from grader.protocol.scene import Scene, Value

MAX_QUOTED = 60
_UNKNOWN = Value(kind="object")
_WORDS = {"array": "a NumPy array", "object": "an object", "None": "None"}


@dataclass(frozen=True)
class Failure:
    error: str  # the name of its class
    text: str
    line: str
    node: ast.AST  # the expression or the statement that failed
    scene: Scene

    @classmethod
    def of(cls, raised: Raised | None) -> "Failure | None":
        if raised is None:
            return None
        scene = raised.scene or Scene()
        match parsed(scene.culprit):
            case [ast.Expr(value=node)] | [node]:
                return cls(raised.class_name, raised.text, raised.code, node, scene)
        return None

    def says(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, f"{self.error}: {self.text}")

    def value(self, node: ast.AST) -> Value:
        """What a part of the failing code held. If that is not known, its kind is "object"."""
        return self.scene.values.get(ast.unparse(node), _UNKNOWN)

    def kind(self, node: ast.AST) -> str:
        return self.value(node).kind

    def what_is(self, node: ast.AST) -> str:
        """Such as "`x` is a tensor"."""
        kind = self.kind(node)
        return f"{quoted(node)} is {_WORDS.get(kind, f'a {kind}')}"

    def operands(self) -> list[ast.expr]:
        """The values that the failing operation was given."""
        match self.node:
            case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
                return [left, right]
            case ast.Compare(left=left, comparators=others):
                return [left, *others]
            case ast.Call(args=arguments, keywords=keywords):
                return [*arguments, *(keyword.value for keyword in keywords)]
            case ast.With(items=items):
                return [item.context_expr for item in items]
            case ast.For(iter=only) | ast.UnaryOp(operand=only) | ast.Assign(value=only):
                return [only]
            case ast.Attribute(value=only) | ast.Subscript(value=only):
                return [only]
        return []

    def operand_of_kind(self, *kinds: str) -> ast.expr | None:
        return next((node for node in self.operands() if self.kind(node) in kinds), None)

    def has_operator(self, *operators: type[ast.operator]) -> bool:
        is_arithmetic = isinstance(self.node, ast.BinOp | ast.AugAssign)
        return is_arithmetic and isinstance(getattr(self.node, "op", None), operators)


Rule = Callable[[Failure], str | None]


def on_words(pattern: str, advice: str) -> Rule:
    """For an error whose own words are proof. `advice` may hold the pattern's groups, as {0}."""

    def rule(failure: Failure) -> str | None:
        found = failure.says(pattern)
        return advice.format(*found.groups()) if found else None

    return rule


def parsed(source: str) -> list[ast.stmt]:
    """Empty if it is not Python, or is nested too deeply for the rules to walk."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return tree.body


def quoted(node: ast.AST) -> str:
    source = ast.unparse(node).partition("\n")[0]
    return f"`{shortened(source, MAX_QUOTED)}`"
