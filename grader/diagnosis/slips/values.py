"""Slips with Python's own values: calls, brackets, operators, loops, indices and keys."""

import ast
import builtins

from grader.diagnosis.slips.failure import Failure, Rule, on_words, parsed, quoted

MAX_KEYS = 8
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.MatMult, ast.Pow)


def _call_of_data(failure: Failure) -> ast.Call | None:
    """The failing call, if what it calls is no function."""
    node = failure.node
    if not isinstance(node, ast.Call) or not failure.says("object is not callable"):
        return None
    return None if failure.kind(node.func) in ("function", "class", "layer", "None") else node


def _is_index(failure: Failure, node: ast.expr) -> bool:
    value = failure.value(node)
    is_integer = value.kind == "number" and bool(value.text)
    return is_integer or value.kind == "string" or value.dtype.startswith(("int", "bool"))


def module_called(failure: Failure) -> str | None:
    call = _call_of_data(failure)
    if call and failure.kind(call.func) == "module":
        return (
            f"A module that is called. {quoted(call.func)} only holds functions: name one of them."
        )
    return None


def hidden_builtin(failure: Failure) -> str | None:
    call = _call_of_data(failure)
    if call and isinstance(call.func, ast.Name) and hasattr(builtins, call.func.id):
        return (
            f"A variable that hides Python's own `{call.func.id}`. Here "
            f"{failure.what_is(call.func)}; give it another name."
        )
    return None


def not_a_method(failure: Failure) -> str | None:
    call = _call_of_data(failure)
    if call and not call.args:
        return (
            f"Brackets after a value. {quoted(call.func)} is not a function, so it takes no `()`."
        )
    return None


def round_brackets(failure: Failure) -> str | None:
    call = _call_of_data(failure)
    if call is None:
        return None
    kind = failure.kind(call.func)
    is_indexed = kind in ("tensor", "array") and all(_is_index(failure, a) for a in call.args)
    if is_indexed or kind in ("list", "tuple", "dict", "shape"):
        return (
            f"A call of something that is no function. {failure.what_is(call.func)}: round "
            "brackets call, and square ones pick out entries."
        )
    return None


def missing_operator(failure: Failure) -> str | None:
    call = _call_of_data(failure)
    if call and failure.says(r"'(numpy\.\w+|Tensor|Parameter|float|int)' object"):
        return (
            f"A bracket straight after {quoted(call.func)}, which Python reads as a call. That is "
            "a value and no function; if a product is meant, its operator must be written."
        )
    return None


def square_brackets(failure: Failure) -> str | None:
    owner = failure.operand_of_kind("function", "class", "layer")
    if owner and isinstance(failure.node, ast.Subscript) and failure.says("not subscriptable"):
        return (
            f"Square brackets on something that has no entries. {failure.what_is(owner)}, which is "
            "called with round ones."
        )
    return None


def not_called(failure: Failure) -> str | None:
    function = failure.operand_of_kind("function", "class")
    if function is None or failure.error not in ("TypeError", "AttributeError"):
        return None
    # A call may rightly be given a function, so there the error must be about one.
    if isinstance(failure.node, ast.Call) and not failure.says(r"(method|function|ufunc)('|$)"):
        return None
    if isinstance(failure.node, ast.Attribute) and failure.kind(function) == "class":
        return None
    return (
        f"A function that is named but not called. {quoted(function)} is the function itself; its "
        "result comes only with round brackets after it."
    )


def none_used(failure: Failure) -> str | None:
    empty = failure.operand_of_kind("None")
    if empty and not isinstance(failure.node, ast.Call) and failure.says("NoneType"):
        return (
            f"A value that is not there: {failure.what_is(empty)}. Look at where it is set. A "
            "function without `return` gives None, and so does a method such as `append`."
        )
    return None


def layer_for_tensor(failure: Failure) -> str | None:
    layer = failure.operand_of_kind("layer")
    if layer and failure.says("object has no attribute|unsupported operand|must be Tensor, not"):
        return (
            f"A layer where a tensor is needed. {quoted(layer)} is the whole layer: its tensors "
            "are among its attributes, and its output comes from calling it."
        )
    return None


def caret_for_power(failure: Failure) -> str | None:
    if failure.has_operator(ast.BitXor) and failure.says(r"xor|\^"):
        return "A caret used as a power. In Python `^` is a bitwise operator; a power is `**`."
    return None


def text_plus_number(failure: Failure) -> str | None:
    is_mixed = failure.operand_of_kind("string") and failure.operand_of_kind("number")
    if is_mixed and failure.has_operator(ast.Add):
        return "A number added to a string. Turn it into text first, with `str` or an f-string."
    return None


def arithmetic_on_container(failure: Failure) -> str | None:
    container = failure.operand_of_kind("dict", "list", "tuple", "shape")
    if container and failure.has_operator(*_ARITHMETIC) and failure.error == "TypeError":
        return (
            f"Arithmetic on a whole container. {failure.what_is(container)}, and only arrays and "
            "tensors compute element by element. Work on its entries."
        )
    return None


def dict_without_items(failure: Failure) -> str | None:
    """A key such as "W1" unpacks into two letters, so the error may come only later."""
    match parsed(failure.scene.loop):
        case [ast.For(target=ast.Tuple(), iter=walked)] if failure.value(walked).keys:
            return (
                f"A dict walked without `.items()`. A loop over {quoted(walked)} gives its keys "
                "alone, not pairs of key and value."
            )
    return None


def wrong_unpacking(failure: Failure) -> str | None:
    if not failure.says("to unpack|cannot unpack"):
        return None
    match failure.node:
        case ast.For(target=ast.Tuple(elts=names), iter=walked):
            return (
                f"A loop with {len(names)} variables, over entries that do not have {len(names)} "
                f"parts. {quoted(walked)} gives one entry at a time; `enumerate` adds its number, "
                "and `zip` pairs two lists."
            )
        case ast.Assign(targets=[ast.Tuple(elts=names)], value=source):
            advice = f"{len(names)} names for another number of values."
            value = failure.value(source)
            if value.kind in ("tensor", "array"):
                return (
                    f"{advice} {failure.what_is(source)}, which unpacks along its first axis; its "
                    "sizes are in its `.shape`."
                )
            if value.length is not None:
                return f"{advice} {quoted(source)} holds {value.length}."
            return f"{advice} Look at what {quoted(source)} gives."
    return None


def loop_over_number(failure: Failure) -> str | None:
    if isinstance(failure.node, ast.For) and failure.says("'int' object is not iterable"):
        return "A loop over a single number. To count up to it, use `range`."
    return None


def _index_past_end(failure: Failure) -> tuple[str, int, int] | None:
    """What was indexed, with the index and the length."""
    node = failure.node
    if failure.error != "IndexError" or not isinstance(node, ast.Subscript):
        return None
    index, length = failure.value(node.slice).text, failure.value(node.value).length
    if length is None or not index.isdecimal() or int(index) < length:
        return None
    return quoted(node.value), int(index), length


def empty_list(failure: Failure) -> str | None:
    container = failure.operand_of_kind("list")
    if container and failure.error == "IndexError" and failure.value(container).length == 0:
        return (
            f"An index into an empty list. {quoted(container)} has no entries yet; a list grows by "
            "`append`, not by assigning to a new place."
        )
    return None


def loop_too_long(failure: Failure) -> str | None:
    found, turns = _index_past_end(failure), failure.scene.turns
    if found and turns and turns > found[2]:
        return (
            f"A loop that is longer than what it indexes. It has {turns} turns, and {found[0]} has "
            f"{found[2]} entries. Look at where its range comes from."
        )
    return None


def index_past_the_end(failure: Failure) -> str | None:
    if not (found := _index_past_end(failure)):
        return None
    name, index, length = found
    return (
        f"An index past the end. {name} has {length} entries, numbered from 0 to {length - 1}, and "
        f"the code asks for number {index}."
    )


def wrong_key(failure: Failure) -> str | None:
    node = failure.node
    if failure.error != "KeyError" or not isinstance(node, ast.Subscript):
        return None
    owner = failure.value(node.value)
    if owner.kind != "dict" or owner.length is None:
        return None
    advice = f"A key that is not there. {quoted(node.value)}"
    if owner.length == 0:
        return f"{advice} is still empty, and an entry must be set before it is read or updated."
    keys = ", ".join(owner.keys[:MAX_KEYS])
    if owner.length > MAX_KEYS:
        keys += " and more"
    return f"{advice} has no {failure.text[:40]}" + (f"; it has {keys}." if owner.keys else ".")


def key_into_list(failure: Failure) -> str | None:
    node = failure.node
    if not isinstance(node, ast.Subscript) or failure.kind(node.slice) != "string":
        return None
    if failure.kind(node.value) in ("list", "tuple", "array", "tensor", "string"):
        return (
            f"A key used on something that is no dict. {failure.what_is(node.value)}, whose "
            "entries go by number."
        )
    return None


RULES: dict[str, Rule] = {
    "dict-without-items": dict_without_items,
    "module-called": module_called,
    "hidden-builtin": hidden_builtin,
    "not-a-method": not_a_method,
    "round-brackets": round_brackets,
    "missing-operator": missing_operator,
    "square-brackets": square_brackets,
    "not-called": not_called,
    "none-used": none_used,
    "layer-for-tensor": layer_for_tensor,
    "caret-for-power": caret_for_power,
    "text-plus-number": text_plus_number,
    "arithmetic-on-container": arithmetic_on_container,
    "wrong-unpacking": wrong_unpacking,
    "loop-over-number": loop_over_number,
    "empty-list": empty_list,
    "loop-too-long": loop_too_long,
    "index-past-the-end": index_past_the_end,
    "wrong-key": wrong_key,
    "key-into-list": key_into_list,
    "float-for-integer": on_words(
        r"'float' object cannot be interpreted as an int|indices must be integers.*not float"
        r"|tuple of ints.*float",
        "A float where a whole number is needed. `/` always gives a float, even 4 / 2; `//` gives "
        "a whole number.",
    ),
    "container-for-integer": on_words(
        r"'(list|tuple|dict)' object cannot be interpreted as an integer",
        "A whole {0} where one whole number is needed. If you mean how many entries it has, that "
        "is its `len`.",
    ),
    "endless-recursion": on_words(
        "^RecursionError",
        "A function that calls itself without end. Inside a function, its own name means that very "
        "function, and not a library's of the same name.",
    ),
}
