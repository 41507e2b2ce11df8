"""What a student runs: check, watch, hint, reset, submit, and the checks inside a notebook."""
