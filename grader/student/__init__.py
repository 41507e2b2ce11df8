"""What a student runs: check, watch, hint, solution, reset, submit, and a notebook's `drills`."""
