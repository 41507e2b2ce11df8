"""course.toml: assignments, TODOs, points, limits and the seed of the hidden inputs."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from grader.errors import BadInput
from grader.files import read_toml

PACKAGED_COURSE = Path(__file__).parents[1] / "_course"
# A handout has no solutions/ and no bank. It keeps what a student may know of them in this folder.
HANDOUT_DATA = ".course"

Positive = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
PartName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
# These become file names and nbgrader ids.
Label = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Limits(Settings):
    call_seconds: Positive = 5
    todo_seconds: Positive = 12
    submission_seconds: Positive = 180
    memory_mb: Positive = 512
    scratch_mb: Positive = 32


class Assignment(Settings):
    title: str
    parts: tuple[PartName, ...] = Field(min_length=1)


class Todo(Settings):
    """A scored item: either answers to write (`names`), or a check that joins others (`needs`)."""

    id: Label
    part: PartName
    points: Positive
    title: str
    names: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _title_defaults_to_names(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(names := data.get("names", []), list):
            return {"title": ", ".join(map(str, names))} | data
        return data

    @model_validator(mode="after")
    def _has_one_kind(self) -> Self:
        if bool(self.names) == bool(self.needs):
            raise ValueError(f"TODO {self.id} must have either `names` or `needs`")
        return self


class Course(Settings):
    root: Path
    title: str
    seed: int | None = Field(default=None, strict=True)  # a handout has none
    limits: Limits = Limits()
    assignments: dict[Label, Assignment] = Field(min_length=1)
    todos: tuple[Todo, ...] = Field(alias="todo", min_length=1)
    assignment: str | None = None  # set by `select`

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        ids = [todo.id for todo in self.todos]
        for kind, values in ("TODO", ids), ("function", self.names):
            if twice := next((value for value in values if values.count(value) > 1), None):
                raise ValueError(f"the {kind} {twice} is listed twice")
        answered = {todo.id for todo in self.todos if todo.names}
        for todo in self.todos:
            if todo.part not in self.parts:
                raise ValueError(f"TODO {todo.id} is in {todo.part}, which no assignment lists")
            if unknown := sorted(set(todo.needs) - answered):
                raise ValueError(f"TODO {todo.id} needs {unknown[0]}, which is no TODO with names")
        if empty := sorted(set(self.parts) - {todo.part for todo in self.todos}):
            raise ValueError(f"the part {empty[0]} has no TODO")
        return self

    @property
    def parts(self) -> list[str]:
        return list(dict.fromkeys(p for each in self.assignments.values() for p in each.parts))

    @property
    def names(self) -> list[str]:
        return [name for todo in self.todos for name in todo.names]

    @property
    def points(self) -> float:
        return round(sum(todo.points for todo in self.todos), 2)

    @property
    def is_handout(self) -> bool:
        return (self.root / HANDOUT_DATA).is_dir()

    def todo(self, todo_id: str) -> Todo:
        for todo in self.todos:
            if todo.id == todo_id:
                return todo
        known = ", ".join(todo.id for todo in self.todos)
        raise BadInput(f"there is no TODO {todo_id}; choose from {known}")

    def pick(self, wanted: str | None) -> list[Todo]:
        """The TODO "3.2", every TODO of "3", or with None all of them."""
        found = [todo for todo in self.todos if not wanted or todo.id.startswith(f"{wanted}.")]
        return found or [self.todo(wanted or "")]

    def names_behind(self, todo: Todo) -> list[str]:
        """The answers that an item is scored on: its own, or those of the TODOs that it joins."""
        return [*todo.names, *(name for need in todo.needs for name in self.todo(need).names)]

    def select(self, assignment: str | None) -> Self:
        """The course cut down to one assignment; with None, the whole of it."""
        if assignment is None:
            return self
        if assignment not in self.assignments:
            known = ", ".join(self.assignments)
            raise BadInput(f"there is no assignment {assignment}; choose from {known}")
        chosen = self.assignments[assignment]
        kept = {todo.id: todo for todo in self.todos if todo.part in chosen.parts}
        todos = tuple(
            todo.model_copy(update={"needs": tuple(n for n in todo.needs if n in kept)})
            for todo in kept.values()
        )
        update = {"assignments": {assignment: chosen}, "todos": todos, "assignment": assignment}
        return self.model_copy(update=update)


def packaged_course() -> Path:
    """The course that came with this code: inside an installed package, or beside a checkout's."""
    return PACKAGED_COURSE if PACKAGED_COURSE.is_dir() else Path(__file__).parents[2]


def load_course(folder: Path | None = None) -> Course:
    """The course in `folder`; else the nearest at or above the working folder; else our own."""
    if folder is None:
        above = [Path.cwd(), *Path.cwd().parents]
        folder = next((p for p in above if (p / "course.toml").is_file()), packaged_course())
    path = folder / "course.toml"
    try:
        course = Course.model_validate(read_toml(path) | {"root": folder.resolve()})
    except ValidationError as error:
        raise BadInput.from_validation(path, error) from None
    if course.seed is None and not course.is_handout:
        raise BadInput(f"{path}: seed: a whole number is required, for the hidden inputs")
    return course
