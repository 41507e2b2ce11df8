"""What the shared table needs to know about each kind of value that can change."""

from typing import TYPE_CHECKING, Any

from grader.protocol.wire import Node, WireError

if TYPE_CHECKING:
    from grader.protocol.shared import SharedValues


class Kind:
    """A value is sent as a description, which is fixed, and a state, which may change."""

    name: str

    def includes(self, value: Any) -> bool:
        raise NotImplementedError

    def describe(self, value: Any, shared: "SharedValues") -> Node:
        return None

    def state(self, value: Any, shared: "SharedValues") -> Node:
        return None

    def create(self, description: Node, state: Node, shared: "SharedValues") -> Any:
        """This side's copy. It may not refer to other shared values, which may not exist yet."""
        raise WireError(f"a {self.name} cannot be made on this side")

    def fill(self, value: Any, state: Node, shared: "SharedValues") -> None:
        """Complete a new copy, now that all the other shared values exist."""
        self.update(value, state, shared)

    def update(self, value: Any, state: Node, shared: "SharedValues") -> None:
        """Change the copy in place, so that it has this state."""
