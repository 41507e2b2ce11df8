"""What a worker saw where an answer raised an error. Like a print, it is the student's word."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_SOURCE = 1000
MAX_NAME = 100
MAX_ENTRIES = 40
Source = Annotated[str, Field(max_length=MAX_SOURCE)]
Name = Annotated[str, Field(max_length=MAX_NAME)]
Names = Annotated[tuple[Name, ...], Field(max_length=MAX_ENTRIES)]

ValueKind = Literal[
    "tensor", "array", "shape", "list", "tuple", "dict", "string", "number", "None", "function",
    "class", "module", "layer", "object",
]  # fmt: skip


class Value(BaseModel):
    """A value in outline."""

    model_config = ConfigDict(extra="forbid")

    kind: ValueKind
    shape: Annotated[tuple[int, ...], Field(max_length=MAX_ENTRIES)] | None = None
    dtype: Name = ""
    length: int | None = None
    text: Name = ""  # an integer's or a string's repr, or a module's name
    keys: Names = ()  # the reprs of a dict's first keys


class Scene(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # The expression that failed; or the assignment, `for` or `with`, without its body.
    culprit: Source = "pass"
    # By their source: those parts of it that can be looked up without running any code again.
    values: Annotated[dict[Source, Value], Field(max_length=MAX_ENTRIES)] = {}
    loop: Source = ""  # the nearest `for` around it whose variable it uses
    turns: int | None = None  # of that loop, if it is over a range
    # For a name or an attribute that does not exist:
    similar: Name = ""  # one that does, and is spelled much like it
    elsewhere: Names = ()  # where that very name does exist, such as `np.exp` or `self.weight`
    parameters: Names = ()  # of the function that was running
