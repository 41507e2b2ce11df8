"""The frozen course's one picture."""
