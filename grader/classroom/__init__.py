"""From an instructor's download to the gradebook."""
